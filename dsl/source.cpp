#include "dsl/source.hpp"

#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/raw_ostream.h>

#include "base/fail.hpp"

namespace spartile::dsl {

std::string Source::quote_call(Location where) const {
  const llvm::StringRef rest = llvm::StringRef(text).substr(where);
  const std::size_t opening = rest.find_if_not([](char c) { return c >= 'a' && c <= 'z'; });
  if (opening == 0 || !rest.substr(opening).startswith("(")) return "";
  std::size_t end = opening + 1;
  for (int depth = 1; depth > 0; depth += (rest[end] == '(') - (rest[end] == ')'), ++end) {
    constexpr std::size_t longest = 60;
    if (end == rest.size() || end == longest || rest[end] == '#' || rest[end] < ' ') break;
  }
  const llvm::StringRef call = rest.take_front(end);
  return fmt::format("{}{} at {}:{}", call.str(), call.count('(') > call.count(')') ? "..." : "",
                     name, 1 + llvm::StringRef(text).take_front(where).count('\n'));
}

std::string Source::place_of(Location where) const {
  const llvm::StringRef before = llvm::StringRef(text).take_front(where);
  return fmt::format("{}:{}:{}", name, 1 + before.count('\n'), where - before.rfind('\n'));
}

void Source::raise(Location where, const std::string& message) const {
  constexpr std::size_t longest_quoted_line = 400;
  llvm::SourceMgr manager;
  manager.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, name), {});
  const llvm::SMDiagnostic diagnostic = manager.GetMessage(
      llvm::SMLoc::getFromPointer(text.data() + where), llvm::SourceMgr::DK_Error, message);

  std::string printed;
  llvm::raw_string_ostream stream(printed);
  diagnostic.print(nullptr, stream, /*ShowColors=*/false);
  const llvm::StringRef lines = llvm::StringRef(stream.str()).rtrim('\n');
  const bool quote_line = diagnostic.getLineContents().size() <= longest_quoted_line;
  spartile::fail(Error::Kind::spec, "{}", (quote_line ? lines : lines.split('\n').first).str());
}

}  // namespace spartile::dsl
