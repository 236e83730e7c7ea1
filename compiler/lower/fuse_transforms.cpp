#include <algorithm>

#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "dsl/limits.hpp"
#include "dsl/substitution.hpp"

namespace spartile::compiler {
namespace {

using namespace dsl;

// A `let` this short, such as a wave number, is cheaper to repeat at each point than to launch.
constexpr std::size_t most_repeated_terms = 32;

// `y = fft(x)` becomes `y[a, b, c] = fft(x[a, b, c])`.
void give_operand(Op& op, Statement& statement) {
  walk(statement.value, [&](Expr& part) {
    auto* transform = std::get_if<Transform>(&part.node);
    if (transform == nullptr || statement.is_rider()) return;
    for (const Extent& extent : op.tensors[statement.target].shape) {
      statement.indices.push_back(op.add_index({"axis", extent}));
    }
    const TensorId input = std::exchange(transform->input, no_id);
    part.operands = {
        {Access{input, statement.indices}, {}, part.where, kind_of(op.tensors[input].type)}};
  });
}

void find_outermost(const Expr& expr, std::vector<Expr>& transforms) {
  if (expr.as<Transform>()) {
    intern(transforms, expr);
    return;
  }
  for (const Expr& operand : expr.operands) find_outermost(operand, transforms);
}

// An FFT step runs one transform, or one and then a second with the same shape and axes.
bool is_one_pipeline(const Expr& expr, const Transform* later = nullptr, int depth = 0) {
  std::vector<Expr> found;
  find_outermost(expr, found);
  if (found.empty()) return true;
  if (found.size() > 1 || depth == 2) return false;
  const Transform& transform = *found[0].as<Transform>();
  if (later && (later->shape != transform.shape || later->axes != transform.axes ||
                later->real != transform.real || (transform.real && transform.inverse))) {
    return false;
  }
  return is_one_pipeline(found[0].operands[0], &transform, depth + 1);
}

bool is_element_wise(const Op& op, Statement& statement) {
  return statement.as<Statement::Assign>() && !op.tensors[statement.target].on_pattern() &&
         outermost_reductions(statement.value).empty();
}

// Whether a `let` and its riders can move past some statements, into its reader and that one's
// riders.
bool can_pass(std::span<const Statement> moved, std::span<const Statement> passed,
              std::span<const Statement> joined) {
  const auto reads = [](const Statement& reader, const Statement& writer) {
    return tensors_read(reader.value).contains(writer.target);
  };
  return std::ranges::all_of(moved, [&](const Statement& own) {
    const auto is_in_the_way = [&](const Statement& other) {
      return reads(own, other) ||
             (own.is_rider() && (reads(other, own) || other.target == own.target));
    };
    return std::ranges::none_of(passed, is_in_the_way) &&
           (!own.is_rider() ||
            (std::ranges::none_of(joined, is_in_the_way) &&
             (joined.size() == 1 || joined[1].indices.size() == own.indices.size())));
  });
}

// If `reader` takes a box out of the `let`, this is the same statement over all of the `let`.
std::optional<Statement> as_crop(Instance& instance, const Statement& let, Statement reader) {
  Op& op = instance.op;
  std::vector<Expr> reads;
  walk(reader.value, [&](const Expr& part) {
    if (tensor_of(part) == let.target) intern(reads, part);
  });
  if (reads.size() != 1 || reads[0].operands.size() != reader.indices.size() ||
      transform_in(reader.value))
    return std::nullopt;

  Substitution within;
  std::vector<IndexId> whole;
  std::vector<Extent> crop;
  for (const IndexId index : reader.indices) {
    const Expr& subscript = reads[0].operands[whole.size()];
    const Extent outer = op.tensors[let.target].shape[whole.size()],
                 inner = op.indices[index].range;
    const std::optional<Expr> offset = offset_from(subscript, index);
    if (!offset || !is_fixed(instance, *offset)) return std::nullopt;
    const std::int64_t first = evaluate_static(*offset, instance.extents, {});
    crop.emplace_back(first);
    whole.push_back(subscript.as<IndexValue>() ? index : op.add_index({"axis", outer}));
    if (whole.back() == index) continue;
    if (instance.varies(inner) || instance.varies(outer) || first < 0 ||
        first + inner.evaluate(instance.extents) > outer.evaluate(instance.extents)) {
      return std::nullopt;
    }
    within.values[index] = integer_call(Function::subtract, of_index(whole.back()),
                                        {ExtentValue{crop.back()}, {}, 0, Kind::integer});
  }
  const Expr element{Access{let.target, whole}, {}, reads[0].where, reads[0].kind};
  walk(reader.value, [&](Expr& part) {
    if (part == reads[0]) part = element;
  });
  within.apply(op, reader.value);
  return Statement{reader.target, whole, reader.value, reader.where,
                   Statement::Assign{.crop = crop}};
}

// Moves the `let` at `position` into the one statement that reads it, if that can run as one.
bool fuse(Instance& instance, std::size_t position) {
  Op& op = instance.op;
  const auto let = op.statements.begin() + static_cast<std::ptrdiff_t>(position);
  if (!op.tensors[let->target].is_plain_let() || !is_element_wise(op, *let) || let->is_cropped() ||
      op.inverse_of(let->target) != no_id)
    return false;
  const auto reads_it = [&](const Statement& statement) {
    return tensors_read(statement.value).contains(let->target);
  };
  if (std::count_if(let + 1, op.statements.end(), reads_it) != 1) return false;
  const auto reader = std::find_if(let + 1, op.statements.end(), reads_it);
  const bool transforms = transform_in(let->value) != nullptr;
  if (!is_element_wise(op, *reader) || (!transforms && !transform_in(reader->value))) return false;
  Statement fused = *reader;
  if (!only_accesses(fused.value, let->target)) {
    std::optional<Statement> cropped = transforms ? as_crop(instance, *let, fused) : std::nullopt;
    if (!cropped) return false;
    fused = std::move(*cropped);
  }
  if (!reads_only_in_place(fused, let->target) &&
      (transforms || term_count(let->value) > most_repeated_terms))
    return false;
  const auto is_host = [](const Statement& statement) { return !statement.is_rider(); };
  const auto after_riders = std::find_if(let + 1, op.statements.end(), is_host);
  const auto after_reader = std::find_if(reader + 1, op.statements.end(), is_host);
  if (!can_pass({let, after_riders}, {after_riders, reader}, {reader, after_reader})) return false;

  substitute(fused.value, *let);
  if (!is_one_pipeline(fused.value) || !reads_only_in_place(fused, fused.target) ||
      term_count(fused.value) > limits::statement_terms) {
    return false;
  }
  for (Statement& rider : std::span(let + 1, after_riders)) {
    std::get<Statement::Rider>(rider.form).is_between |= transform_in(reader->value) != nullptr;
  }
  *reader = std::move(fused);
  std::rotate(let + 1, after_riders, reader + 1);
  op.statements.erase(let);
  return true;
}

}  // namespace

const Expr* transform_in(const Expr& expr) {
  if (expr.as<Transform>()) return &expr;
  for (const Expr& operand : expr.operands) {
    if (const Expr* found = transform_in(operand)) return found;
  }
  return nullptr;
}

void fuse_transforms(Instance& instance) {
  Op& op = instance.op;
  for (Statement& statement : op.statements) give_operand(op, statement);
  for (std::size_t before = 0; before != op.statements.size();) {
    before = op.statements.size();
    for (std::size_t position = 0; position < op.statements.size();) {
      if (!fuse(instance, position)) ++position;
    }
  }
}

}  // namespace spartile::compiler
