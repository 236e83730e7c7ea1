// A checked op: what the compiler and the reference both start from.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsl/expr.hpp"
#include "dsl/schedule.hpp"
#include "spartile/scalar.hpp"

namespace spartile::dsl {

/// The pattern of a range: each row has the columns from `first` to below `end`, as far as there
/// are any.
struct Band {
  IndexId row;
  Expr first;
  Expr end;
};

/// One side of `product(A, transpose(B))`.
struct PatternFactor {
  TensorId pattern;
  bool is_transposed;
};

/// A parameter or an intermediate. Scalars have rank 0.
struct Tensor {
  enum class Role { input, output, inout, let };
  enum class Form {
    dense,
    sparse,   ///< An input with its own pattern, or one that the op derives. That is its own id.
    entries,  ///< `like` a sparse input, or a `let` over its entries.
    voxels,

  };

  std::string name;
  Location where = 0;
  Role role = Role::input;
  Form form = Form::dense;
  /// An extent for each subscript. On a pattern, the first two are its rows and columns.
  std::vector<Extent> shape;
  TensorId pattern = no_id;
  std::optional<Extent> bound;  ///< It is an `index`, whose values lie below this.
  int window = no_id;           ///< For strided voxels, the one that makes them.
  bool has_values = true;
  std::string type_parameter;
  ScalarType type = ScalarType::f32;  ///< For a `let` or a type parameter, set by `instantiate`.
  std::string gradient_of;            ///< In a derived op, a parameter of the op that it came from.
  ScalarType declared_type = type;  ///< A scalar input's `type` may be wider. Set by `instantiate`.
  bool is_graph = false;            ///< A sparse input whose edges go from its rows to its columns.
  bool holds_positions = false;     ///< What `position` gives for the entries of its pattern.
  bool is_typed = false;  ///< A `let` that has a type of its own, to which its values are rounded.
  bool is_copy = false;   ///< A `let` that lowering has put in the place of a parameter.
  bool is_added = false;  ///< A `let` in which lowering keeps a part of some statement.
  /// For a tensor that lowering adds: the spec's text that it holds, and its line.
  std::string origin;

  /// A derived pattern is a band, or has a row for each of some keys, with its one entry in that
  /// column.
  std::optional<Band> band;
  TensorId keys = no_id;
  bool has_stray_keys =
      false;  ///< A key may equal the number of columns, and is then in none of them.

  std::vector<PatternFactor> factors;  ///< Of a sparse input that is the pattern of their product.

  /// What an error message calls it.
  const std::string& words() const { return origin.empty() ? name : origin; }
  /// A mere name for a value, which has the working precision and need not be stored.
  bool is_plain_let() const { return role == Role::let && !is_typed && !is_copy; }
  bool on_pattern() const { return pattern != no_id; }
  /// A scalar input, which is passed by value.
  bool is_scalar_input() const { return role == Role::input && shape.empty(); }
  /// In memory, one axis of entries stands for the pattern's two.
  int stored_rank() const { return static_cast<int>(shape.size()) - on_pattern(); }
};

struct Index {
  std::string name;
  Extent range;
};

/// `target[indices] = value`. If the target is on a pattern, the first two indices run over its
/// entries. A transform has no indices.
struct Statement {
  /// Computes each element once.
  struct Assign {
    /// It has one matrix product, which gets a kernel of its own. Only lowering sets this.
    bool is_product;
    /// If it is not empty, the indices run over more than the target, which starts this far along
    /// each.
    std::vector<Extent> crop;
  };

  /// Improves the target by `value`, a `min` or `max` over a row or column, until nothing changes.
  struct Relax {
    /// A `relax` with two reductions is two statements, which run together. This is the second.
    bool joins_previous = false;
    /// An output with the target's shape, which gets the sender of each final value, or −1.
    TensorId parents = no_id;
  };

  /// Updates the target's rows in place, one at a time. `value` reads those that `line` lists.
  struct Sweep {
    Domain::Sparse line;
    bool is_down = false;
  };

  /// A reduction that runs inside the transform of the last statement that is no rider, and reads
  /// its result as a `Transform` with no operand. Only lowering makes one.
  struct Rider {
    std::vector<IndexId> point;  ///< The subscripts of that result.
    bool is_between = false;     ///< A second transform follows that one.
  };

  /// The run fails if `value` is not 0 anywhere. Its target is only for its shape, and nothing
  /// reads it.
  struct Forbid {
    std::string message;
  };

  TensorId target;
  std::vector<IndexId> indices;
  Expr value;
  Location where = 0;
  std::variant<Assign, Relax, Sweep, Rider, Forbid> form;

  template <class Form>
  const Form* as() const {
    return std::get_if<Form>(&form);
  }
  bool is_rider() const { return as<Rider>() != nullptr; }
  bool is_relax() const { return as<Relax>() != nullptr; }
  /// Whether it reads values of its target that it has itself changed.
  bool iterates() const { return is_relax() || as<Sweep>() != nullptr; }
  bool is_cropped() const { return as<Assign>() && !as<Assign>()->crop.empty(); }
  bool is_product() const { return as<Assign>() && as<Assign>()->is_product; }
};

/// A window as the spec has it. Within one cloud it is centred, and has no stride or padding.
struct WindowShape {
  using Axes = std::array<Extent, 3>;

  TensorId inputs;
  TensorId outputs;
  Axes size{Extent(1), Extent(1), Extent(1)};
  Axes stride = size;
  Axes dilation = size;
  Axes padding;
  bool is_transposed = false;

  bool operator==(const WindowShape&) const = default;
};

struct TypeParameter {
  std::string name;
  std::optional<ScalarType> fallback;

  /// Each array of indices has one of its own, since it may come in 32 or 64 bits.
  static std::string for_indices(const std::string& tensor) { return tensor + ".type"; }
  bool is_for_indices() const { return name.ends_with(".type"); }
};

struct Op {
  std::shared_ptr<const Source> source;
  std::string name;
  Location where = 0;
  std::vector<TypeParameter> types;
  std::vector<std::string> extents;
  std::vector<Tensor> tensors;  ///< Inputs, outputs, then intermediates.
  std::vector<Index> indices;
  std::vector<WindowShape> windows;
  std::vector<Statement> statements;
  Schedule schedule;
  std::shared_ptr<const Op> forward;  ///< The op that this is the gradient of, if it was derived.
  /// Reals are f64 if any tensor but a scalar input is f64 or c128. Set by `instantiate`.
  bool double_precision = false;

  std::span<const Tensor> parameters() const {
    return {tensors.begin(), std::ranges::find(tensors, Tensor::Role::let, &Tensor::role)};
  }

  IndexId add_index(Index index) {
    indices.push_back(std::move(index));
    return static_cast<IndexId>(indices.size() - 1);
  }

  /// What each of a statement's own indices runs over.
  std::vector<Domain> loops_of(const Statement& statement) const {
    const std::vector<IndexId>& own = statement.indices;
    std::vector<Domain> loops;
    loops.reserve(own.size());
    for (const IndexId index : own) loops.push_back({index});
    if (const Tensor& target = tensors[statement.target]; target.on_pattern()) {
      loops[1] = Domain::over_row(target.pattern, own[0], own[1]);
    }
    return loops;
  }

  /// The voxels that `extent` counts, or `no_id`.
  TensorId cloud_of(const Extent& extent) const {
    const auto found = std::ranges::find_if(tensors, [&](const Tensor& tensor) {
      return tensor.form == Tensor::Form::voxels && tensor.shape[0].name() == extent.name();
    });
    return found == tensors.end() ? no_id : static_cast<TensorId>(found - tensors.begin());
  }
  bool is_voxel(IndexId index) const { return cloud_of(indices[index].range) != no_id; }

  /// The pattern that is derived from these keys, or `no_id`.
  TensorId inverse_of(TensorId keys) const {
    const auto found = std::ranges::find(tensors, keys, &Tensor::keys);
    return found == tensors.end() ? no_id : static_cast<TensorId>(found - tensors.begin());
  }

  /// The type of a value of this kind, in registers and in intermediates.
  ScalarType working_type(Kind kind) const {
    if (kind <= Kind::integer) return ScalarType::i32;
    if (kind == Kind::wide) return ScalarType::i64;
    if (kind == Kind::real) return double_precision ? ScalarType::f64 : ScalarType::f32;
    return double_precision ? ScalarType::c128 : ScalarType::c64;
  }
};

inline Kind kind_of(ScalarType type) {
  if (type == ScalarType::boolean) return Kind::boolean;
  if (type == ScalarType::i32) return Kind::integer;
  if (type == ScalarType::i64) return Kind::wide;
  return is_complex(type) ? Kind::complex : Kind::real;
}

}  // namespace spartile::dsl
