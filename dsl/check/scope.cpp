#include "dsl/check/scope.hpp"

#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/limits.hpp"
#include "dsl/ranges.hpp"

namespace spartile::dsl {

using Form = syntax::Expr::Form;

std::optional<std::string_view> Scope::describe(std::string_view name) const {
  if (find_index(name)) return "an index";
  if (const auto id = find_tensor(name)) {
    return op.tensors[*id].shape.empty() ? "a scalar" : "a tensor";
  }
  if (contains(op.extents, name)) return "an extent";
  if (std::ranges::count(op.types, name, &TypeParameter::name) > 0) return "a type parameter";
  if (name == "inf" || name == "pi") return "a constant";
  return std::nullopt;
}

void Scope::claim(const Token& name) const {
  if (const auto taken = describe(name.text)) fail(name, "'{}' is already {}", name.text, *taken);
}

void Scope::misused(const Token& name, std::string_view wanted) const {
  if (const auto actual = describe(name.text)) {
    fail(name, "'{}' is {}, not {}", name.text, *actual, wanted);
  }
  std::vector<std::string> known = op.extents;
  for (const Tensor& tensor : op.tensors) known.push_back(tensor.name);
  for (const OpenIndex& open : open_) known.emplace_back(open.name.text);
  known.insert(known.end(), {"inf", "pi"});
  fail(name, "unknown name '{}'{}", name.text, did_you_mean(name.text, known));
}

std::optional<TensorId> Scope::find_tensor(std::string_view name) const {
  const auto found = std::ranges::find(op.tensors, name, &Tensor::name);
  if (found == op.tensors.end()) return std::nullopt;
  return found - op.tensors.begin();
}

std::optional<IndexId> Scope::find_index(std::string_view name) const {
  for (const OpenIndex& open : open_) {
    if (open.name.text == name) return open.id;
  }
  return std::nullopt;
}

TensorId Scope::tensor(const Token& name) const {
  if (const auto id = find_tensor(name.text)) return *id;
  misused(name, "a tensor");
}

IndexId Scope::index(const syntax::Expr& written) const {
  if (written.form != Form::name)
    fail(written.head,
         "only an index's name can stand here; to compute one, read a 'let' at that subscript");
  if (const auto id = find_index(written.head.text)) return *id;
  misused(written.head, "an index");
}

Extent Scope::extent(const syntax::Expr& written, bool may_declare) {
  const std::string_view text = written.head.text;
  if (written.form == Form::name) {
    if (!contains(op.extents, text)) {
      if (!may_declare || describe(text)) misused(written.head, "an extent");
      op.extents.emplace_back(text);
    }
    return Extent(std::string(text));
  }
  if (written.form == Form::call && written.operands.size() == 2 &&
      contains(std::string_view("+-*/"), text.front())) {
    Extent left = extent(written.operands[0], may_declare);
    return {text.front(), std::move(left), extent(written.operands[1], may_declare)};
  }
  const auto number = parse_number<std::int32_t>(text);
  if (!number) {
    fail(written.head, "an extent is a name, a whole number up to {}, or + - * / of these",
         largest_extent);
  }
  return Extent(*number);
}

IndexId Scope::open(const Token& name) {
  claim(name);
  if (open_.size() == limits::nesting) {
    fail(name, "at most {} indices can be in scope", limits::nesting);
  }
  open_.push_back({static_cast<IndexId>(op.indices.size()), name});
  op.indices.push_back({std::string(name.text)});
  return open_.back().id;
}

void Scope::constrain(IndexId index, const Extent& range, const Token& at,
                      const std::string& origin) {
  OpenIndex& open = *std::ranges::find(open_, index, &OpenIndex::id);
  Extent& known = op.indices[index].range;
  if (open.origin.empty()) {
    open.origin = origin;
    known = range;
  } else if (known != range) {
    fail(at,
         "shape mismatch: '{0}' runs over {1} in {2}, but over {3} in {4}; if that is meant, give "
         "it a bound, as in '{0} < {1}'",
         open.name.text, known.text(), open.origin, range.text(), origin);
  }
}

void Scope::bind(IndexId index, const Extent& bound, const Token& at) {
  constrain(index, bound, at, "its bound");
  std::ranges::find(open_, index, &OpenIndex::id)->has_bound = true;
}

bool Scope::has_bound(IndexId index) const {
  return std::ranges::find(open_, index, &OpenIndex::id)->has_bound;
}

void Scope::close(IndexId first) {
  for (; !open_.empty() && open_.back().id >= first; open_.pop_back()) {
    const OpenIndex& last = open_.back();
    if (last.origin.empty()) {
      fail(last.name, "'{0}' indexes no tensor, so it needs a bound, as in '{0} < N'",
           last.name.text);
    }
  }
}

void Scope::add_entry(TensorId pattern, IndexId row, IndexId column) {
  entries_.emplace(pattern, row, column);
}

bool Scope::is_entry(TensorId pattern, IndexId row, IndexId column) const {
  const std::optional<Band>& wanted = op.tensors[pattern].band;
  const auto band = bands_.find(column);
  return entries_.contains({pattern, row, column}) ||
         (wanted && band != bands_.end() && band->second.row == row &&
          same_bounds(band->second, *wanted));
}

}  // namespace spartile::dsl
