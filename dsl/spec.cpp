#include "dsl/spec.hpp"

#include <map>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "dsl/check/check.hpp"
#include "dsl/instantiate.hpp"
#include "dsl/limits.hpp"
#include "dsl/syntax/parser.hpp"

namespace spartile::dsl {
namespace {

Op check_op(const std::shared_ptr<const Source>& source, const syntax::Op& written,
            std::span<const UserFunction> functions) {
  Op op{.source = source, .name = std::string(written.name.text), .where = written.name.where};
  Scope scope(op, functions);
  check_signature(scope, written);
  check_statements(scope, written.statements);

  TypeValues defaults;
  for (const TypeParameter& type : op.types) {
    if (type.fallback) defaults[type.name] = *type.fallback;
  }
  if (defaults.size() == op.types.size()) instantiate(op, defaults);
  return op;
}

void apply_schedule(Op& op, const syntax::Schedule& written, CheckSetting check) {
  std::set<std::string_view> seen;
  for (const auto& [key, where, value] : written.settings) {
    if (!seen.insert(key).second) op.source->fail(where, "'{}' is set twice", key);
    try {
      if (check) check(key, std::string(value.text));
    } catch (const Error& error) {
      op.source->raise(where, error.what());
    }
    op.schedule.set(key, std::string(value.text), where);
  }
}

}  // namespace

std::vector<Op> read_spec(std::string name, std::string text, CheckSetting check) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.size() > limits::source_bytes) {
    reject("{}: a spec has at most {} bytes", name, limits::source_bytes);
  }
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  const auto source = std::make_shared<const Source>(Source{std::move(name), std::move(text)});
  const syntax::File file = parse(*source);
  if (file.ops.empty()) source->fail(0, "the spec defines no op");

  std::vector<UserFunction> functions;
  functions.reserve(file.functions.size());
  for (const syntax::Function& written : file.functions)
    functions.push_back(check_function(source, written, functions));

  std::vector<Op> ops;
  std::vector<std::string> names;
  std::map<std::string_view, std::size_t> positions;
  for (const syntax::Op& written : file.ops) {
    if (!positions.emplace(written.name.text, ops.size()).second) {
      source->fail(written.name.where, "there is already an op named '{}'", written.name.text);
    }
    names.push_back(ops.emplace_back(check_op(source, written, functions)).name);
  }

  std::set<std::string_view> scheduled;
  for (const syntax::Schedule& written : file.schedules) {
    const Token& op = written.op;
    if (!positions.contains(op.text)) {
      source->fail(op.where, "there is no op named '{}'{}", op.text, did_you_mean(op.text, names));
    }
    if (!scheduled.insert(op.text).second) {
      source->fail(op.where, "'{}' already has a schedule", op.text);
    }
    apply_schedule(ops[positions.at(op.text)], written, check);
  }
  return ops;
}

}  // namespace spartile::dsl
