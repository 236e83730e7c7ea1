#pragma once

#include <variant>

#include "python/native/patterns.hpp"
#include "python/native/shapes.hpp"

namespace spartile::python {

/// One call of an op, translated for the plan cache. Its methods are used in their order here.
/// The Python object that makes it keeps the op and the topologies alive.
class Call {
 public:
  /// A topology is `CsrArrays`, or the count and the ordinal of voxels. Arrays are read through
  /// `to_dlpack(array)`, and scalars through `as_number(value, name)`, unless they are of
  /// `array_type` and can stay on the GPU.
  Call(const DeclaredOp& op, const nb::list& topologies, nb::list values, nb::tuple bound,
       nb::object to_dlpack, nb::handle array_type, nb::handle as_number);

  /// Of the device that its arrays are on.
  int ordinal() const { return ordinal_; }

  /// With `check`, a run waits and throws its own fault. `versions` numbers the arrays that cannot
  /// change, by their `id`. Sparse inputs that have one are bound.
  void set_target(const Runtime& runtime, std::uintptr_t stream, bool check,
                  const nb::dict& versions);
  void bind_voxels(const std::string& name, const Voxels& voxels);
  const PlanRequest& request() const { return request_.value(); }

  /// Whether the cache has its plan.
  bool find_plan(const PlanCache& cache, bool may_promote);
  void make_plan(const PlanCache& cache, bool may_promote, nb::handle release_memory);
  const Plan& plan() const { return plan_.value().plan(); }

  /// It also checks the shapes that a plan leaves open.
  ShapeInference infer_shapes() const;

  /// Returns the outputs. `empty(shape, type, ordinal)` makes them, and on a GPU the workspace.
  nb::list run(nb::handle empty, bool is_captured) const;

  std::vector<Argument> stage_inputs(Staging& staging, bool with_patterns, bool with_inout) const;

 private:
  struct Topology {
    const CsrArrays* pattern;  // Null for voxels.
    Shape sizes;
    int ordinal;
  };

  struct ScalarOnGpu {
    nb::ndarray<nb::ro> owner;
    ScalarType type;
  };

  void locate();
  bool keep_on_gpu(std::size_t at);
  void launch(const std::vector<Array>& outputs, CachedRunOptions options) const;

  const DeclaredOp& op_;
  std::vector<Topology> topologies_;
  std::vector<std::variant<std::complex<double>, Array, ScalarOnGpu>> values_;
  nb::list given_values_;
  nb::tuple bound_;
  nb::object to_dlpack_;
  int ordinal_ = on_host;
  std::vector<InputVersion> versions_;
  std::optional<PlanRequest> request_;
  std::optional<CachedPlan> plan_;
};

}  // namespace spartile::python
