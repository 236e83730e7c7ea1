// libFuzzer's entry. The first argument is a corpus, whose folder is named for its target.
#include <filesystem>
#include <fstream>

#include "tests/fuzz/targets.hpp"

namespace {

const spartile::fuzz::Target* target = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::filesystem::path given = *count > 1 ? (*words)[1] : "";
  const bool is_one_input = std::filesystem::is_regular_file(given);
  const std::filesystem::path corpus = is_one_input ? given.parent_path() : given;
  target = &spartile::fuzz::targets().at(corpus.filename());
  std::filesystem::create_directories(corpus);
  int number = 0;
  for (const std::string& seed : target->seeds()) {
    std::ofstream(corpus / ("seed" + std::to_string(number++)), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  target->takes({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
