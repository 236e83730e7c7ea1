#pragma once

#include <functional>

#include "runtime/backend/backend.hpp"
#include "runtime/timing/expected.hpp"

namespace spartile::runtime {

/// The tensors that an op is timed on, on any device.
class Workload {
 public:
  /// It only reads `given`, and makes whatever those lack. The problem must outlive it.
  Workload(const Runtime& runtime, const Op& op, const Bindings& bindings,
           const compiler::Problem& problem, std::span<const Argument> given);

  std::vector<Argument> inputs(const std::vector<std::string>& names) const;
  /// The outputs, and the inputs that are not among `bound`.
  std::vector<Argument> arguments(const std::vector<std::string>& bound) const;

  /// A parameter's values: a `TensorView`, or a number.
  const Argument& operator[](dsl::TensorId id) const;
  const TensorView& view(dsl::TensorId id) const { return std::get<TensorView>((*this)[id].value); }
  const Buffer& output(const std::string& name) const;

  /// With each input read once, and each output written once.
  std::int64_t least_bytes() const;

  /// Fills the outputs with a huge number, so that a result that is left unwritten cannot pass.
  void poison() const;

  /// A function that resets `inout` tensors to their first values. Empty if the op has none.
  std::function<void()> restorer() const;

  /// The present outputs.
  using Results = std::vector<Expected>;
  Results results() const;

  /// The relative error that rounding may leave in them.
  double tolerance() const { return tolerance_; }

  /// How the present outputs differ from `whose` results by more than that tolerance, or "".
  std::string difference(const Results& results, std::string_view whose, double tolerance) const;

 private:
  struct Output {
    const dsl::Tensor* tensor;
    Buffer buffer;
    const void* first_values = nullptr;  // Of an `inout` tensor.
  };

  void add_output(const dsl::Tensor& tensor, TensorView view, const Argument* given);
  void* random_values(const Layout& layout, std::int64_t integers_below);

  Runtime runtime_;
  const compiler::Problem& problem_;
  const Backend& backend_;
  std::vector<Buffer> random_;
  std::vector<Output> results_;
  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  double tolerance_ = 0;
};

}  // namespace spartile::runtime
