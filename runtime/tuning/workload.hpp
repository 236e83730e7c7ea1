#pragma once

#include "compiler/problem.hpp"
#include "runtime/context.hpp"
#include "runtime/tuning/expected.hpp"

namespace spartile::runtime {

/// The tensors that candidates run on, and the results that they must give.
class Workload {
 public:
  /// It only reads `given`, and makes whatever those lack. The problem must outlive it.
  Workload(const Runtime& runtime, const compiler::Problem& problem,
           const std::map<std::string, Layout>& layouts, std::span<const Argument> given);

  std::span<const Argument> inputs() const { return inputs_; }
  std::span<const Argument> outputs() const { return outputs_; }

  /// Makes the outputs NaN, so that a result that is left unwritten cannot pass.
  void poison() const;

  bool has_inouts() const;
  /// Enqueues copies that give the `inout` tensors their first values.
  void restore() const;

  /// Takes the present outputs to be right.
  void expect();

  /// How the present outputs differ from those by more than rounding, or "".
  std::string difference() const;

 private:
  struct Output {
    const dsl::Tensor* tensor;
    Buffer buffer;
    const void* first_values = nullptr;  // Of an `inout` tensor.
    std::optional<Expected> expected;
  };

  void add_output(const dsl::Tensor& tensor, TensorView view, const Argument* given);
  void* random_values(const Layout& layout);

  Runtime runtime_;
  const Context& context_;
  SharedLibrary library = context_.driver.library;
  SPARTILE_IMPORT(cuMemcpyDtoDAsync);
  std::vector<Buffer> random_;
  std::vector<Output> results_;
  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  double tolerance_ = 0;
};

}  // namespace spartile::runtime
