#pragma once

#include <deque>

#include "runtime/timing/peers/cusparse_api.hpp"
#include "runtime/timing/peers/peer.hpp"

namespace spartile::runtime {

/// cuSPARSE's handle, and the descriptors and memory that live as long as it does.
class CusparseSession {
 public:
  using Api = CusparseApi;
  using Handle = Api::Handle;

  struct Matrix {
    std::int64_t rows, columns, entries;
    void* offsets;
    void* row_indices;
    void* column_indices;
    TensorView values;
  };

  explicit CusparseSession(Runtime runtime);
  CusparseSession(const CusparseSession&) = delete;
  CusparseSession& operator=(const CusparseSession&) = delete;
  ~CusparseSession();

  static cudaDataType cuda_type(ScalarType type);

  std::string name() const;
  void check(Api::Status status) const;

  template <class Create, class... Arguments>
  Handle create(Create make, Api::Status (*destroy)(Handle), Arguments... arguments) {
    Handle made = nullptr;
    check(make(&made, arguments...));
    return created_.emplace_back(made, destroy).get();
  }

  /// Never null.
  void* allocate(std::size_t bytes);
  /// In host memory, as an `alpha` or a `beta`.
  const void* scalar(ScalarType type, std::complex<double> value);
  /// cuSPARSE is faster on a transposed copy than with its transpose flag, so it gets the copy.
  Matrix upload(const SparseOperand& operand, ScalarType type);

  // Each algorithm needs its own descriptors, since preprocessing is kept there.
  Handle as_csr(const Matrix& matrix);
  Handle as_coordinates(const Matrix& matrix);
  Handle as_matrix(const TensorView& view);
  Handle as_vector(const TensorView& view);

  const Api api;
  Handle handle = nullptr;

 private:
  template <class T>
  void* upload(const std::vector<T>& values);

  Runtime runtime_;
  std::deque<std::complex<double>> scalars_;
  std::vector<Buffer> buffers_;
  std::vector<std::unique_ptr<void, Api::Status (*)(Handle)>> created_;
};

}  // namespace spartile::runtime
