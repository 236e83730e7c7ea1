#include "runtime/timing/peers/cusparse_session.hpp"

#include <cstring>

#include "runtime/api/internals.hpp"
#include "runtime/api/runtime_state.hpp"
#include "runtime/cuda/nvidia_libraries.hpp"

namespace spartile::runtime {

CusparseSession::CusparseSession(Runtime runtime)
    : api{open_nvidia_library("cusparse", {"libcusparse.so.12"}, "cuSPARSE",
                              "install the CUDA toolkit or the nvidia-cusparse wheel")},
      runtime_(std::move(runtime)) {
  handle = create(api.cusparseCreate, api.cusparseDestroy);
}

CusparseSession::~CusparseSession() {
  while (!created_.empty()) created_.pop_back();
}

cudaDataType CusparseSession::cuda_type(ScalarType type) {
  constexpr std::array in_order{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F,
                                CUDA_R_32I, CUDA_C_32F,  CUDA_C_64F};
  if (static_cast<std::size_t>(type) >= in_order.size()) reject("cuSPARSE lacks the op's type");
  return in_order[static_cast<std::size_t>(type)];
}

std::string CusparseSession::name() const {
  int version = 0;
  check(api.cusparseGetVersion(handle, &version));
  return fmt::format("cuSPARSE {}.{}.{}", version / 1000, version % 1000 / 100, version % 100);
}

void CusparseSession::check(Api::Status status) const {
  if (status == Api::success) return;
  fail(Error::Kind::device, "cuSPARSE failed: {}", api.cusparseGetErrorString(status));
}

void* CusparseSession::allocate(std::size_t bytes) {
  return buffers_.emplace_back(runtime_.allocate(std::max<std::size_t>(bytes, 256))).data();
}

const void* CusparseSession::scalar(ScalarType type, std::complex<double> value) {
  store_scalar(type, &scalars_.emplace_back(), value);
  return &scalars_.back();
}

template <class T>
void* CusparseSession::upload(const std::vector<T>& values) {
  const Buffer& buffer = buffers_.emplace_back(runtime_.allocate(values.size() * sizeof(T)));
  buffer.upload(values.data());
  return buffer.data();
}

auto CusparseSession::upload(const SparseOperand& operand, ScalarType type) -> Matrix {
  if (operand.pattern->entry_count() == 0) reject("cuSPARSE is not timed on an empty product");
  if (operand.values) require_packed(*operand.values, "cuSPARSE");
  const Transposed transposed = operand.is_transposed ? transpose(*operand.pattern) : Transposed{};
  const Csr& csr = operand.is_transposed ? transposed.pattern : *operand.pattern;
  Matrix matrix{csr.row_count(),
                csr.column_count,
                csr.entry_count(),
                upload(csr.offsets),
                upload(row_of_each_entry(csr)),
                upload(csr.columns),
                operand.values.value_or(TensorView(nullptr, type, {csr.entry_count()}))};
  if (operand.values && !operand.is_transposed) return matrix;

  const std::size_t size = size_of(matrix.values.type);
  std::vector<std::byte> given(matrix.entries * size);
  std::vector<std::byte> listed(given.size());
  if (operand.values) {
    Internals::of(runtime_).context->read(given.data(), matrix.values.data, given.size(), nullptr,
                                          "read a matrix's values");
  }
  for (std::int64_t entry = 0; entry < matrix.entries; ++entry) {
    if (operand.values) {
      std::memcpy(&listed[entry * size], &given[transposed.entries[entry] * size], size);
    } else {
      store_scalar(type, &listed[entry * size], 1);
    }
  }
  matrix.values.data = upload(listed);
  return matrix;
}

auto CusparseSession::as_csr(const Matrix& matrix) -> Handle {
  return create(api.cusparseCreateCsr, api.cusparseDestroySpMat, matrix.rows, matrix.columns,
                matrix.entries, matrix.offsets, matrix.column_indices, matrix.values.data,
                Api::int32, Api::int32, Api::from_zero, cuda_type(matrix.values.type));
}

auto CusparseSession::as_coordinates(const Matrix& matrix) -> Handle {
  return create(api.cusparseCreateCoo, api.cusparseDestroySpMat, matrix.rows, matrix.columns,
                matrix.entries, matrix.row_indices, matrix.column_indices, matrix.values.data,
                Api::int32, Api::from_zero, cuda_type(matrix.values.type));
}

auto CusparseSession::as_matrix(const TensorView& view) -> Handle {
  for (const int inner : {1, 0}) {
    const std::int64_t leading =
        view.shape[1 - inner] == 1 ? view.shape[inner] : view.strides[1 - inner];
    if ((view.strides[inner] != 1 && view.shape[inner] > 1) || leading < view.shape[inner])
      continue;
    return create(api.cusparseCreateDnMat, api.cusparseDestroyDnMat, view.shape[0], view.shape[1],
                  leading, view.data, cuda_type(view.type),
                  inner == 1 ? Api::row_major : Api::column_major);
  }
  reject("cuSPARSE takes only row-major and column-major matrices");
}

auto CusparseSession::as_vector(const TensorView& view) -> Handle {
  return create(api.cusparseCreateDnVec, api.cusparseDestroyDnVec, view.shape[0], view.data,
                cuda_type(view.type));
}

}  // namespace spartile::runtime
