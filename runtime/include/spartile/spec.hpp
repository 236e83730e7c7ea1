#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "spartile/pattern.hpp"
#include "spartile/report.hpp"
#include "spartile/tensor.hpp"
#include "spartile/voxels.hpp"

namespace spartile {

namespace dsl {
struct Op;
}

/// An extent that each run takes from its tensors, from 0 to `most`.
struct UpTo {
  std::int64_t most;
};

/// What a name stands for when an op is planned:
/// - an extent is a whole number, or `UpTo`;
/// - a type parameter is a `ScalarType`;
/// - a sparse input is a `Pattern`, or `SingleUse`;
/// - voxels are `Voxels`, which strided ones need not be given;
/// - any other tensor may be given a `Shape`, which binds its extents, or a `TensorView`, which
///   also binds its type and says which layout to expect. Its data is not read.
struct Binding {
  template <std::integral Integer>
  Binding(Integer extent) : value(static_cast<std::int64_t>(extent)) {}
  Binding(UpTo extent) : value(extent) {}
  Binding(ScalarType type) : value(type) {}
  Binding(Pattern pattern) : value(std::move(pattern)) {}
  Binding(SingleUse most) : value(most) {}
  Binding(Voxels voxels) : value(std::move(voxels)) {}
  Binding(const Shape& shape) : value(shape) {}
  Binding(const TensorView& view) : value(view) {}

  std::variant<std::int64_t, UpTo, ScalarType, Pattern, Shape, TensorView, Voxels, SingleUse> value;
};

using Bindings = std::map<std::string, Binding>;

/// One of an op's inputs or outputs, as declared.
struct Parameter {
  enum class Role { input, output, inout };
  enum class Form { dense, scalar, sparse, entries, voxels };

  std::string name;
  Role role;
  Form form;                   ///< `scalar` is an input that is passed by value.
  bool has_values;             ///< False for a pattern alone.
  std::string type_parameter;  ///< Empty if the type is fixed.
  /// For `sparse` and `entries`, the sparse input that it lies on. For strided voxels, their
  /// source.
  std::string pattern;
  std::string count;  ///< For voxels, the extent that counts them.
  /// In what `Op::gradient` returns, the forward parameter whose gradient this is. Otherwise empty.
  std::string gradient_of;
  bool is_graph = false;         ///< A sparse input whose edges go from its rows to its columns.
  bool holds_positions = false;  ///< It is declared `position like` its pattern.
  bool holds_indices = false;    ///< It is declared as an `index`.
  /// For a pattern that is declared as a `product`: its two factors, and whether each is
  /// transposed.
  std::vector<std::pair<std::string, bool>> factors;
};

/// What a run must pass for a parameter.
struct Layout {
  ScalarType type;
  Shape shape;
};

/// A checked op. It is immutable and cheap to copy.
class SPARTILE_API Op {
 public:
  const std::string& name() const;
  /// The path or the name that its spec was read under.
  const std::string& spec_name() const;
  /// The whole text of that spec.
  const std::string& source() const;
  std::vector<Parameter> parameters() const;
  /// The names of those that it only reads.
  std::vector<std::string> inputs() const;
  std::vector<std::string> extents() const;
  std::vector<std::string> type_parameters() const;

  /// The keys that its spec fixes.
  Settings schedule() const;

  /// For a caller that sorts its entries by row. If their old order would show in the results or
  /// the gradients, this is the op with a last input `position like` each such pattern.
  std::optional<Op> with_positions() const;

  /// The inputs, and `inout` tensors, that hold real or complex values. None if no output does.
  std::vector<std::string> differentiable_inputs() const;

  /// The op that takes the gradients of this one's outputs to those of `inputs`, or of all that are
  /// differentiable. It also takes this op's inputs, with an `inout` tensor as it was before the
  /// run, and those of its outputs that save work. docs/gradients.md is the manual.
  Op gradient(const std::vector<std::string>& inputs = {}) const;

  /// The layout of each parameter that has values. An extent bound by `UpTo` counts at its most.
  std::map<std::string, Layout> layouts(const Bindings& bindings) const;

  /// The types to which its typed `let`s round their values.
  std::vector<ScalarType> let_types(const Bindings& bindings) const;
  /// For each array of indices, what its values must lie below.
  std::map<std::string, std::int64_t> index_bounds(const Bindings& bindings) const;

  /// The pattern of a sparse input. A `product` that is not bound is derived anew in each call that
  /// takes bindings, so bind what this returns.
  Pattern pattern(const std::string& name, const Bindings& bindings) const;

  /// The voxels that a parameter stands for. Strided ones that are not bound are made now.
  Voxels voxels(const std::string& name, const Bindings& bindings) const;

 private:
  friend struct Internals;
  explicit Op(std::shared_ptr<const dsl::Op> op) : op_(std::move(op)) {}
  std::shared_ptr<const dsl::Op> op_;
};

class SPARTILE_API Spec {
 public:
  const std::vector<Op>& ops() const { return ops_; }
  Op op(const std::string& name) const;
  /// The spec's only op.
  Op op() const;

 private:
  friend struct Internals;
  Spec() = default;
  std::vector<Op> ops_;
};

/// These parse and check a spec. They need no GPU, driver or NVRTC.
SPARTILE_API Spec load(const std::string& path);
SPARTILE_API Spec parse(std::string text, std::string name = "<spec>");
SPARTILE_API Spec builtin(const std::string& name);
/// As the command does: a file, unless it is a bare word that names none, and then a built-in spec.
SPARTILE_API Spec open_spec(const std::string& name);

SPARTILE_API std::vector<std::string> builtin_names();

SPARTILE_API const char* version();

}  // namespace spartile
