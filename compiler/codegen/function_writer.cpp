#include "compiler/codegen/function_writer.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/codegen/tail.hpp"
#include "compiler/lower/lower.hpp"

namespace spartile::compiler {

using namespace dsl;

FunctionWriter::FunctionWriter(KernelWriter& kernel, const LoopNest& nest, int vector,
                               Resolver custom)
    : kernel_(kernel),
      op_(kernel.problem.op),
      nest_(nest),
      vector_(vector),
      custom_(std::move(custom)) {}

std::string FunctionWriter::value(const Expr& expr) {
  return print(
      op_, expr, [this](const Expr& part) { return resolve(part); },
      [this](const Domain& domain) { return loop_range(domain); });
}

std::string FunctionWriter::term(const Expr& expr) {
  if (!expr.is(Function::multiply) || expr.kind == Kind::wide || (custom_ && custom_(expr))) {
    return value(expr);
  }
  const std::string first = value(expr.operands[0]);
  return first + " * " + value(expr.operands[1]);
}

std::optional<std::string> FunctionWriter::resolve(const Expr& expr) {
  if (auto text = custom_ ? custom_(expr) : std::nullopt) return text;
  if (const auto* extent = expr.as<ExtentValue>()) return kernel_.extent(extent->extent);
  if (const auto* value = expr.as<IndexValue>()) return index(value->index, false);
  if (const auto* position = expr.as<Position>()) return entry(position->entry);
  const TensorId tensor = tensor_of(expr);
  if (const auto* end = expr.as<Gather>(); end && tensor == no_id) {
    const std::string ends = kernel_.entry_ends(end->tensor, end->place == Gather::Place::row);
    return fmt::format("{}[{}]", ends, value(expr.operands[0]));
  }
  if (tensor == no_id) return std::nullopt;
  if (op_.tensors[tensor].is_scalar_input()) return kernel_.tensor(tensor);
  if (results_.contains(tensor)) return working_value(op_, results_.at(tensor) + "[e]", tensor);
  if (nest_.is_vector(expr) && nest_.is_closed(expr)) {
    return working_value(op_, fmt::format("v{}[e]", intern(loaded_, vector(expr))), tensor);
  }
  const std::optional<std::string> shifted = from_shifted_vectors(expr);
  return working_value(op_, shifted ? *shifted : fmt::format("widen({})", element(expr)), tensor);
}

// A lane's features in `u[a, b + 1]` or `u[a, (b + 1) % Y]` lie in two aligned vectors, which other
// shifts share. Where the rows have another length, those are loaded by elements.
std::optional<std::string> FunctionWriter::from_shifted_vectors(const Expr& read) {
  const auto transforms = [](const Statement& statement) {
    return transform_in(statement.value) != nullptr;
  };
  if (!read.as<Gather>() || read.as<Gather>()->place == Gather::Place::numbered || vector_ == 1 ||
      !nest_.is_closed(read) || std::ranges::any_of(nest_.statements, transforms))
    return std::nullopt;
  const Tensor& tensor = op_.tensors[tensor_of(read)];
  const Extent& length = tensor.shape.back();
  const Expr& last = without_conversions(read.operands.back());
  const bool wraps = last.is(Function::remainder) && as_extent(last.operands[1]) == length;
  const std::optional<Expr> offset = offset_from(wraps ? last.operands[0] : last, nest_.feature);
  Expr unshifted = read;
  unshifted.operands.back() = of_index(nest_.feature);
  bool is_literal = offset && nest_.is_vector(unshifted);
  if (is_literal) walk(*offset, [&](const Expr& part) { is_literal &= !part.as<ExtentValue>(); });
  const std::int64_t shift = is_literal ? evaluate_static(*offset, {}, {}) : INT32_MAX;
  if (std::abs(shift) > INT16_MAX) return std::nullopt;

  const auto load = [&](std::int64_t distance) {
    std::vector<std::string> texts = subscripts(unshifted, true);
    const std::string extent = kernel_.extent(length);
    if (length != width_of(op_, nest_)) {
      texts.back() = fmt::format("{}(at.feature + {} + e, {})", wraps ? "fn::remainder" : "clamped",
                                 distance, extent);
      return intern(
          loaded_, fmt::format("Vector<{}, {}>::from([&](int e) {{ return widen({}({})); }})",
                               cuda_type(size_of(tensor.type) == 2 ? ScalarType::f32 : tensor.type),
                               vector_, kernel_.tensor(tensor_of(read)), join(texts)));
    }
    if (distance != 0) {
      texts.back() =
          wraps ? fmt::format("fn::remainder(at.feature + {}, {})", distance, extent)
                : fmt::format("clamped(at.feature + {}, {} - {})", distance, extent, vector_ - 1);
    }
    return intern(loaded_, vector_at(tensor_of(read), texts));
  };
  const std::int64_t skipped = shift & (vector_ - 1);
  const auto first = load(shift - skipped);
  if (skipped == 0) return fmt::format("v{}[e]", first);
  return fmt::format("(e < {0} ? v{1}[e + {2}] : v{3}[e - {0}])", vector_ - skipped, first, skipped,
                     load(shift - skipped + vector_));
}

std::string FunctionWriter::index(IndexId id, bool first_feature) {
  if (id == nest_.feature) return first_feature ? "at.feature" : "(at.feature + e)";
  if (id == nest_.row || id == nest_.column) {
    used_ends_ = true;
    return id == nest_.row ? "at.row" : "at.column";
  }
  const auto found = std::ranges::find(nest_.batch, id);
  if (found == nest_.batch.end()) return loop_variable(op_, id);
  const bool entries_come_first = !nest_.domain && nest_.pattern != no_id;
  return fmt::format("at.batch[{}]", found - nest_.batch.begin() + entries_come_first);
}

// The entry is that of the loop which walks between the access's first two indices, if one does.
std::string FunctionWriter::entry(const Access& access) const {
  std::string variable = "at.entry";
  for (const Statement& statement : nest_.statements) {
    walk(statement.value, [&](const Expr& part) {
      const auto* loop = part.as<Reduction>();
      if (!loop || loop->domain.index == nest_.column) return;
      const std::vector<Domain> lines = loop->domain.lines();
      for (const Domain& line : lines) {
        if (visits(op_, line, access)) variable = entry_variable(line.index, &line != lines.data());
      }
    });
  }
  return variable;
}

std::string FunctionWriter::loop_range(const Domain& domain) {
  const auto range = [&](IndexId id) { return kernel_.extent(op_.indices[id].range); };
  const auto at = [&](IndexId id) { return index(id, false); };
  return std::visit(
      Overloaded{
          [&](const Domain::Dense&) { return range(domain.index); },
          [&](const Domain::Sparse& line) {
            const std::string anchor = at(line.anchor);
            return fmt::format("{}, {}", kernel_.lines(line), anchor);
          },
          [&](const Domain::Intersection& both) {
            const std::vector parts{kernel_.lines(both.first, true), at(both.first.anchor),
                                    kernel_.lines(both.second, true), at(both.second.anchor)};
            return fmt::format("Intersection({})", join(parts));
          },
          [&](const Domain::Window& window) {
            const std::string anchor = at(window.anchor);
            const std::string neighbours = kernel_.neighbours(window);
            if (!window.tap_is_given) return fmt::format("{}, {}", neighbours, anchor);
            return fmt::format("Occupant{{{}.at({}, {})}}", neighbours, anchor, at(window.tap));
          },
          [&](const Domain::Cell& cell) {
            std::vector<std::string> place(4 - cell.place.size(), "0");
            for (const IndexId id : cell.place) place.push_back(at(id));
            return fmt::format("Occupant{{{}.find({{{}}})}}", kernel_.cloud(cell.cloud),
                               join(place));
          },
          [&](const Domain::InverseCell& cell) {
            std::vector<std::string> ends;
            ends.reserve(cell.place.size());
            for (const IndexId id : cell.place) ends.push_back(range(id));
            return fmt::format("Cell<{}>({}.voxels[{}], {})", ends.size(),
                               kernel_.cloud(cell.cloud), at(cell.anchor), join(ends));
          },
          [&](const Domain::Range&) { return range(domain.index); },
          [](const Domain::Inverse&) -> std::string {
            fail(Error::Kind::internal, "an inverse was not lowered");
          },
          [&](const Domain::Share& share) {
            const std::string anchor = at(share.anchor);
            const std::string step = range(share.anchor);
            return fmt::format("Share{{{}, {}, {}}}", anchor, step, range(domain.index));
          }},
      domain.form);
}

std::vector<std::string> FunctionWriter::subscripts(const Expr& read, bool first_feature) {
  const Tensor& tensor = op_.tensors[tensor_of(read)];
  std::vector<std::string> texts;
  if (const auto* access = read.as<Access>()) {
    if (tensor.on_pattern()) texts.push_back(entry(*access));
    for (const IndexId id : std::span(access->indices).subspan(tensor.on_pattern() ? 2 : 0))
      texts.push_back(index(id, first_feature));
    return texts;
  }
  const std::vector<Expr>& written = read.operands;
  const bool is_visited = read.as<Gather>()->place == Gather::Place::visited;
  const bool is_numbered = read.as<Gather>()->place == Gather::Place::numbered;
  if (is_visited)
    texts.push_back(
        entry({tensor.pattern,
               {written[0].as<IndexValue>()->index, written[1].as<IndexValue>()->index}}));
  for (std::size_t at = is_visited ? 2 : 0; at < written.size(); ++at) {
    texts.push_back(written[at] == of_index(nest_.feature) ? index(nest_.feature, first_feature)
                    : is_numbered && at == 0
                        ? value(written[at])
                        : subscript(written[at], tensor.shape[at + is_numbered]));
  }
  return texts;
}

// One that is out of range either goes unused or fails the run, so any element will do for it.
std::string FunctionWriter::subscript(const Expr& written, const Extent& extent) {
  const Expr& plain = without_conversions(written);
  const bool is_literal = plain.as<Number>() && extent.name().empty() && extent.symbol() == 0;
  if (written.as<IndexValue>() ||
      (is_literal && plain.as<Number>()->value < static_cast<double>(extent.number())))
    return value(written);
  // So its low bits are enough.
  const bool narrows = written.is(Function::convert) && written.operands[0].kind == Kind::wide &&
                       !(custom_ && custom_(written));
  std::string text = value(narrows ? written.operands[0] : written);
  if (!plain.is(Function::remainder) || as_extent(plain.operands[1]) != extent)
    text = fmt::format("clamped({}, {})", text, kernel_.extent(extent));
  else if (narrows)
    text = fmt::format("int({})", text);
  // A stencil repeats each of its subscripts many times.
  const bool is_shared = shares_subscripts_ && nest_.is_closed(written) &&
                         !depends_on(written, nest_.feature) && !has_reduction(written);
  return is_shared ? fmt::format("v{}", intern(loaded_, text)) : text;
}

std::string FunctionWriter::element(const Expr& read) {
  const std::string tensor = kernel_.tensor(tensor_of(read));
  return fmt::format("{}({})", tensor, join(subscripts(read, false)));
}

std::string FunctionWriter::vector(const Expr& read) {
  return vector_at(tensor_of(read), subscripts(read, true));
}

std::string FunctionWriter::vector_at(TensorId tensor, const std::vector<std::string>& subscripts) {
  return fmt::format("{}.vector<{}>({})", kernel_.tensor(tensor, vector_), vector_,
                     join(subscripts));
}

std::string FunctionWriter::vector_type(TensorId tensor) const {
  return fmt::format("Vector<{}, {}>", cuda_type(op_.tensors[tensor].type), vector_);
}

void FunctionWriter::store_outputs() {
  shares_subscripts_ = !custom_;
  std::vector<std::string> stores;
  for (const Statement& statement : nest_.statements) {
    const std::string result = fmt::format("result{}", stores.size());
    add(fmt::format("const auto {} = {}::from([&](int e) {{\n      return {};\n    }});", result,
                    vector_type(statement.target), value(statement.value)));
    stores.push_back(store(statement, result));
    results_[statement.target] = result;
  }
  if (!nest_.tail.empty()) write_tail(kernel_, *this, nest_, vector_);
  for (std::string& text : stores) add(std::move(text));
}

std::string FunctionWriter::store(const Statement& statement, const std::string& result) {
  const std::string each = fmt::format("for (int e = 0; e < {}; ++e)", vector_);
  if (statement.as<Statement::Forbid>())
    return fmt::format("{} if ({}[e]) atomicMax({}, 1u);", each, result,
                       kernel_.error_flag(statement));
  if (!statement.is_cropped()) {
    const std::string target = vector(target_of(statement));
    return kernel_.evicts_first() ? fmt::format("store_once({}, {});", target, result)
                                  : fmt::format("{} = {};", target, result);
  }
  const Tensor& target = op_.tensors[statement.target];
  std::vector<std::string> places, tests;
  for (const Extent& first : statement.as<Statement::Assign>()->crop) {
    const std::string whole = value(of_index(statement.indices[places.size()]));
    places.push_back(fmt::format("{} - {}", whole, kernel_.extent(first)));
    tests.push_back(fmt::format("unsigned({}) < {}", places.back(),
                                kernel_.extent(target.shape[tests.size()])));
  }
  return fmt::format("{} if ({}) {}({}) = convert<{}>({}[e]);", each, join(tests, " && "),
                     kernel_.tensor(statement.target), join(places), cuda_type(target.type),
                     result);
}

void FunctionWriter::define(std::string_view signature) {
  std::vector<std::string> lines = opening_;
  for (std::size_t v = 0; v < loaded_.size(); ++v) {
    lines.push_back(fmt::format("const auto v{} = {};", v, loaded_[v]));
  }
  lines.insert(lines.end(), statements_.begin(), statements_.end());
  kernel_.define(fmt::format("__device__ __forceinline__ {} const {{\n    {}\n  }}", signature,
                             join(lines, "\n    ")));
}

Extent width_of(const Op& op, const LoopNest& nest) {
  return nest.feature == no_id ? Extent(1) : op.indices[nest.feature].range;
}

std::vector<Extent> batch_extents(const Op& op, const LoopNest& nest) {
  std::vector<Extent> extents;
  extents.reserve(nest.batch.size());
  for (const IndexId index : nest.batch) extents.push_back(op.indices[index].range);
  return extents;
}

std::string batch_argument(KernelWriter& kernel, const std::vector<Extent>& extents) {
  std::vector<std::string> names;
  names.reserve(extents.size());
  for (const Extent& extent : extents) {
    names.push_back(kernel.integer(fmt::format("batch{}", names.size()), extent));
  }
  if (names.empty()) names.emplace_back("1");
  return fmt::format("Batch<{}>{{{}}}", names.size(), join(names));
}

int widest_vector(const Problem& problem, const LoopNest& nest, bool loops_in_threads) {
  // No vectors along a count of voxels, which only the device knows, nor where a thread's own loops
  // would repeat for each element.
  bool is_scalar = problem.op.cloud_of(width_of(problem.op, nest)) != no_id;
  // With a reduction it is the gathers that matter, and otherwise everything does.
  std::size_t narrowest = 0;
  const auto note = [&](TensorId id) {
    const std::size_t size = std::max<std::size_t>(size_of(problem.op.tensors[id].type), 2);
    narrowest = narrowest == 0 ? size : std::min(narrowest, size);
  };
  for (const Statement& statement : nest.statements) {
    // These are too small to gain, and one kernel then serves any number of indices.
    is_scalar |=
        statement.as<Statement::Forbid>() || problem.op.inverse_of(statement.target) != no_id;
    walk(statement.value, [&](const Expr& part) {
      is_scalar |= loops_in_threads && part.as<Reduction>();
      if (nest.is_vector(part) && (!nest.domain || depends_on(part, nest.column)))
        note(tensor_of(part));
    });
  }
  if (is_scalar) return 1;
  if (!nest.domain || narrowest == 0) {
    for (const Statement& statement : nest.statements) note(statement.target);
  }
  return static_cast<int>(std::gcd(problem.value_of(width_of(problem.op, nest)), 16 / narrowest));
}

std::string output_names(const Op& op, const LoopNest& nest) {
  std::vector<std::string> names;
  for (const Statement& statement : nest.statements) {
    intern(names, op.tensors[statement.target].words());
  }
  for (const Statement& statement : nest.tail) intern(names, op.tensors[statement.target].words());
  return join(names);
}

}  // namespace spartile::compiler
