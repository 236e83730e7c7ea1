// Runs one case. bench/run.py runs them all, each in a process of its own.
#include <cstdio>

#include "base/fail.hpp"
#include "bench/cases/cases.hpp"
#include "bench/model/command.hpp"

namespace spartile::bench {

void print(const Record& record) {
  std::puts(record.dump().c_str());
  std::fflush(stdout);
}

namespace {

void run_case(const std::vector<std::string>& words) {
  const auto is = [&](std::string_view name, std::size_t arguments) {
    return words.size() == arguments + 1 && words[0] == name;
  };
  if (!words.empty() && words[0] == "model") return run_model({words.begin() + 1, words.end()});
  if (is("reordering", 1)) return time_reordering(words[1]);
  if (is("reading", 1)) return time_reading(words[1]);
  if (is("compiling", 0)) return time_compiling();
  if (is("simulator", 0)) return time_simulator();
  if (is("planning", 2)) return time_planning(words[1], words[2]);
  if (is("mapping", 2)) return count_mapping(words[1], std::stoi(words[2]));
  if (words.size() >= 4 && words[0] == "conv" && scalar_type_named(words[2])) {
    return time_convolution(words[1], *scalar_type_named(words[2]), std::stol(words[3]),
                            {words.begin() + 4, words.end()});
  }
  if (words.size() >= 4 && (words[0] == "fft" || words[0] == "fft-counters")) {
    return (words[0] == "fft" ? time_transforms : count_transforms)(
        transform_op(words[1], words[2], words[3]), {words.begin() + 4, words.end()});
  }
  if (words.size() >= 4 && (words[0] == "relax" || words[0] == "relax-counters")) {
    return (words[0] == "relax" ? time_traversal : count_traversal)(
        words[1], words[2], std::stoi(words[3]), {words.begin() + 4, words.end()});
  }
  if (words.size() >= 5 && (words[0] == "time" || words[0] == "counters") &&
      scalar_type_named(words[3])) {
    const std::size_t times = words[4].find('x');
    const Workload workload(words[1], words[2], *scalar_type_named(words[3]),
                            std::stol(words[4].substr(times + 1)),
                            times == std::string::npos ? 1 : std::stol(words[4]));
    return (words[0] == "time" ? time_kernels : count_kernels)(workload,
                                                               {words.begin() + 5, words.end()});
  }
  reject(
      "usage: spartile_bench time|counters spmm|sddmm|attention|spgemm|triangular_solve MATRIX "
      "TYPE [HEADSx]WIDTH "
      "[KEY=VALUE,...]... | conv VOXELS TYPE CHANNELS [KEY=VALUE,...]... | mapping VOXELS SPREAD | "
      "fft|fft-counters fft|rfft|filter SIZE f32|f64 [KEY=VALUE,...]... | "
      "relax|relax-counters bfs|shortest_paths GRAPH SOURCE [KEY=VALUE,...]... | "
      "planning MATRIX PATH | reordering MATRIX | reading GRAPH | compiling | simulator | "
      "model FILE.tsv --gpu NAME [--fit]");
}

}  // namespace
}  // namespace spartile::bench

int main(int count, char** words) {
  try {
    spartile::bench::run_case({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
