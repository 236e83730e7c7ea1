// Recognises the ops that NVIDIA's libraries have, by what they compute, however that is written.
#pragma once

#include "runtime/timing/workload.hpp"

namespace spartile::runtime {

struct SparseOperand {
  std::shared_ptr<const Csr> pattern;
  bool is_transposed = false;
  std::optional<TensorView> values;  ///< None stands for ones.
};

/// `result = alpha * product + beta * result`. In SpMM the product is of the pattern's `values`
/// and `right`. In SDDMM it is of `left` and the transpose of `right`, at the pattern's entries,
/// each times its value. A vector is a matrix of one column.
struct SparseProduct {
  SparseOperand sparse;
  std::optional<TensorView> left;  ///< Only SDDMM has it.
  TensorView right;
  TensorView result;
  std::complex<double> alpha;
  std::complex<double> beta;
};

/// `alpha` times the product of two sparse matrices, on the whole of its pattern.
struct TwoSparse {
  std::array<SparseOperand, 2> factors;
  TensorView result;
  std::complex<double> alpha;
};

/// With one half of a matrix, and its diagonal.
struct TriangularSolve {
  SparseOperand matrix;
  bool is_upper;
  TensorView right;
  TensorView result;
};

/// One transform, or a filter: a forward transform, a gain for each bin, and the inverse.
struct Transforms {
  std::vector<std::int64_t> lengths;
  bool is_real;
  bool is_inverse;
  TensorView input;
  std::optional<TensorView> gain;
  TensorView output;
};

/// The op's `let`s must have been inlined where they can be.
std::optional<SparseProduct> as_sparse_product(const dsl::Instance& instance,
                                               const Workload& workload);
std::optional<TwoSparse> as_two_sparse(const dsl::Instance& instance, const Workload& workload);
std::optional<TriangularSolve> as_triangular_solve(const dsl::Instance& instance,
                                                   const Workload& workload);
std::optional<Transforms> as_transforms(const dsl::Instance& instance, const Workload& workload);

}  // namespace spartile::runtime
