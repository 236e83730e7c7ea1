// libFuzzer's entry. The first argument is a corpus, whose folder is named for its target.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "tests/fuzz/targets.hpp"

namespace {

const spartile::fuzz::Target* target = nullptr;

// The seeds' words, and numbers at the edges of their types.
std::set<std::string> vocabulary{"0",          "1",          "-1",
                                 "3",          "65536",      "2147483647",
                                 "2147483648", "4294967296", "9223372036854775807",
                                 "1e308"};

std::vector<std::string_view> words_of(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string_view> words;
  for (const auto* end = text.begin();;) {
    const auto* begin = std::find_if(end, text.end(), is_letter);
    if (begin == text.end()) return words;
    end = std::find_if_not(begin, text.end(), is_letter);
    words.emplace_back(begin, end);
  }
}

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
    for (const std::string_view word : words_of(seed)) vocabulary.emplace(word);
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

// A changed byte seldom gets past a lexer, so most mutations put one word in place of another.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  const auto any_of = [&](const auto& words) -> std::string_view {
    return *std::next(words.begin(), random() % words.size());
  };
  const std::vector<std::string_view> words = words_of({data, size});
  if (words.empty() || random() % 3 == 0) return LLVMFuzzerMutate(data, size, room);
  const std::string_view old = any_of(words);
  const std::string_view word = random() % 2 == 0 ? any_of(words) : any_of(vocabulary);
  return std::string(data, size).replace(old.data() - data, old.size(), word).copy(data, room);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  target->takes({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
