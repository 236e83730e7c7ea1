#include "cli/self_test.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <sstream>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cli/print.hpp"

namespace spartile::cli {
namespace {

struct Case {
  std::string words;
  std::vector<std::string> schedules{""};
};

// Power laws give rows that are split, and odd sizes give partial tiles.
std::vector<Case> cases() {
  const std::string graph = "gen:powerlaw:1500:12";
  const std::string cloud = "P=gen:lidar:700";
  const std::string stride = cloud + " C=16 F=24 K=3 S=2 A=1";
  return {
      {"spmm T=f16 N=128 A=" + graph,
       {"path=rows", "path=tiles tile=16x16 reorder=similarity",
        "path=tiles tile=8x16 density=0.125", "path=segments", "path=dynamic",
        "mma=warpgroup tile=64x64", "mma=warpgroup tile=128x64"}},
      {"spmm T=f32 N=40 A=gen:fem:5", {"path=rows", "path=tiles", "path=tiles precision=tf32"}},
      {"spmm T=bf16 N=64 A=gen:fem:5", {"path=tiles"}},
      {"spmm T=c64 N=3 A=" + graph},
      {"spmm_accumulate T=f64 N=1 A=" + graph},
      {"spmm_transposed N=32 A=" + graph, {"", "path=dynamic"}},
      {"gcn N=64 A=gen:fem:5"},
      {"neighbour_max N=24 G=" + graph},
      {"sddmm T=f16 D=64 S=" + graph, {"path=rows", "path=tiles", "path=dynamic"}},
      {"sddmm T=f32 D=24 S=gen:fem:4", {"path=tiles"}},
      {"attention H=2 D=32 G=" + graph, {"path=rows", "path=tiles", "path=dynamic"}},
      {"gatv2 H=2 D=8 dropout=0.25 G=" + graph},
      {"submanifold_conv C=64 F=64 " + cloud,
       {"reorder=none", "reorder=similarity splits=2 pieces=2", "mma=warpgroup"}},
      {"submanifold_conv T=f32 C=5 F=12 " + cloud, {"", "path=rows"}},
      {"submanifold_conv_backward C=32 F=16 " + cloud},
      {"strided_conv " + stride},
      {"inverse_conv " + stride},
      {"fft3 X=48 Y=20 Z=64"},
      {"fft3 T=c128 X=3 Y=14 Z=67"},
      {"fft3 X=1 Y=2 Z=65536"},
      {"spectral_filter X=24 Y=32 Z=30"},
      {"bfs source=0 G=" + graph},
      {"shortest_paths source=0 G=gen:road:40"},
      {"connected_components G=gen:road:30"},
      {"spgemm A=gen:powerlaw:500:4 B=gen:powerlaw:500:4", {"matches=listed", "matches=merged"}},
      {"triangular_solve T=f64 A=gen:fem:2:1", {"", "path=dynamic"}},
  };
}

// Only sm_90 has warpgroups, and the host's devices have no schedules.
std::vector<std::string> commands_for(const DeviceInfo& device) {
  std::string options = fmt::format("--check --device {}", name_of(device.device));
  if (device.architecture != 0) options += fmt::format(" --arch sm_{}", device.architecture);
  std::vector<std::string> commands;
  for (auto& [words, schedules] : cases()) {
    if (device.architecture == 0) schedules = {""};
    for (const std::string& schedule : schedules) {
      if (schedule.starts_with("mma=warpgroup") && device.architecture != 90) continue;
      std::string command = words;
      std::istringstream settings(schedule);
      for (std::string setting; settings >> setting;) command += " --set " + setting;
      commands.push_back(fmt::format("{} {}", command, options));
    }
  }
  return commands;
}

// Every word of the shell's line is one of this file's own.
SelfTestCase attempt(const std::string& words) {
  constexpr int most_seconds = 120;
  constexpr int timed_out = 124;
  SelfTestCase outcome{words.substr(0, words.find(' ')), "spartile run " + words};
  const std::string line = fmt::format("timeout --foreground -k 5 {} /proc/{}/exe run {} 2>&1",
                                       most_seconds, getpid(), words);
  FILE* const pipe = popen(line.c_str(), "re");
  if (pipe == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot start a case");
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  const int status = pclose(pipe);

  std::vector<std::string> kept;
  std::istringstream lines(output);
  for (std::string text; std::getline(lines, text);) {
    if (status != 0) {
      kept.push_back(text);
    } else if (text.starts_with("check ")) {
      kept.push_back(text.substr(text.find_first_not_of(' ', text.find(' '))));
    }
  }
  outcome.passed = status == 0 && !kept.empty();
  if (status != 0) {
    kept.push_back(WIFSIGNALED(status) ? fmt::format("ended by signal {}", WTERMSIG(status))
                   : WEXITSTATUS(status) == timed_out
                       ? fmt::format("still running after {} s", most_seconds)
                       : fmt::format("exit status {}", WEXITSTATUS(status)));
  }
  outcome.detail = join(kept, outcome.passed ? "; " : "\n");
  return outcome;
}

}  // namespace

std::vector<SelfTestCase> self_test(const DeviceInfo& device) {
  constexpr unsigned most_contexts = 6;  // Each takes some hundreds of megabytes of a GPU's memory.
  const std::vector<std::string> commands = commands_for(device);
  std::vector<SelfTestCase> outcomes(commands.size());
  const bool has_bar = isatty(STDERR_FILENO);
  std::mutex drawing;
  std::size_t done = 0;
  in_parallel(commands.size(), std::min(usable_cores(), most_contexts), [&](std::size_t number) {
    outcomes[number] = attempt(commands[number]);
    const std::scoped_lock lock(drawing);
    ++done;
    if (has_bar) draw_bar(done, commands.size(), fmt::format("{} of {}", done, commands.size()));
  });
  if (has_bar) erase_bar();
  return outcomes;
}

}  // namespace spartile::cli
