// A cuSPARSE that is compiled against the real header, and so holds callers to its interface.
//
// SpMM's CSR algorithms take 30, 20 and 10 µs, but the third gives zeros. COO is not supported.
// SpMV takes 8 and 9, SDDMM 40, SpSV 50, and SpGEMM 70 and 60.
#include <cusparse.h>

#include "tests/stand_in/gpu.hpp"
#include "tests/stand_in/memory.hpp"

using namespace spartile;
using namespace spartile::test;

struct cusparseContext {};

struct cusparseSpMatDescr {
  std::int64_t rows;
  std::int64_t columns;
  DeviceArray offsets;
  DeviceArray indices;
  DeviceArray values;
  bool is_csr;
  cusparseFillMode_t half = CUSPARSE_FILL_MODE_LOWER;
};

struct cusparseDnMatDescr {
  std::int64_t at(std::int64_t row, std::int64_t column) const {
    return order == CUSPARSE_ORDER_ROW ? row * leading + column : column * leading + row;
  }

  std::int64_t rows;
  std::int64_t columns;
  std::int64_t leading;
  cusparseOrder_t order;
  DeviceArray values;
};

struct cusparseDnVecDescr : cusparseDnMatDescr {};

struct cusparseSpSVDescr {
  bool is_analysed = false;
};

struct cusparseSpGEMMDescr {
  int stages_done = 0;
};

namespace {

constexpr cusparseStatus_t success = CUSPARSE_STATUS_SUCCESS;
constexpr cusparseStatus_t invalid = CUSPARSE_STATUS_INVALID_VALUE;
constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;

template <class Visit>
void for_each_entry(const cusparseSpMatDescr& matrix, Visit visit) {
  const std::vector<Value> offsets = matrix.offsets.read();
  const std::vector<Value> indices = matrix.indices.read();
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (int entry = offsets[row].real(); entry < offsets[row + 1].real(); ++entry) {
      visit(row, static_cast<std::int64_t>(indices[entry].real()), entry);
    }
  }
}

cusparseStatus_t multiply(Value alpha, const cusparseSpMatDescr& a, const cusparseDnMatDescr& b,
                          Value beta, const cusparseDnMatDescr& c, double microseconds) {
  if (a.columns != b.rows || a.rows != c.rows || b.columns != c.columns) return invalid;
  const std::vector<Value> weights = a.values.read();
  const std::vector<Value> dense = b.values.read();
  std::vector<Value> result = c.values.read();
  for (Value& value : result) value *= beta;
  for_each_entry(a, [&](std::int64_t row, std::int64_t column, int entry) {
    for (std::int64_t n = 0; n < c.columns; ++n) {
      result[c.at(row, n)] += alpha * weights[entry] * dense[b.at(column, n)];
    }
  });
  c.values.write(result);
  stand_in_enqueue(10, microseconds);
  return success;
}

using Entries = std::map<std::pair<std::int64_t, std::int64_t>, Value>;

Entries entries_of(const cusparseSpMatDescr& matrix) {
  const std::vector<Value> values = matrix.values.read();
  Entries entries;
  for_each_entry(matrix, [&](std::int64_t row, std::int64_t column, int entry) {
    entries[{row, column}] += values[entry];
  });
  return entries;
}

Entries product_of(const cusparseSpMatDescr& a, const cusparseSpMatDescr& b) {
  Entries product;
  const Entries right = entries_of(b);
  for (const auto& [at, value] : entries_of(a)) {
    for (auto other = right.lower_bound({at.second, 0});
         other != right.lower_bound({at.second + 1, 0}); ++other)
      product[{at.first, other->first.second}] += value * other->second;
  }
  return product;
}

// A call without its buffers only asks for their sizes.
cusparseStatus_t stage(cusparseSpGEMMDescr& state, int number,
                       std::initializer_list<std::pair<size_t*, void*>> buffers) {
  if (state.stages_done != number) return invalid;
  for (const auto& [bytes, buffer] : buffers) {
    if (!buffer != !buffers.begin()->second) return invalid;
    *bytes = 1000;
  }
  state.stages_done += buffers.begin()->second != nullptr;
  return success;
}

template <class Descriptor>
cusparseStatus_t destroy(const Descriptor* descriptor) {
  delete descriptor;
  return success;
}

}  // namespace

// The two calls before a product, whose arguments but the last are the product's own.
#define PREPARATION(name, ...)                                     \
  cusparseStatus_t name##_bufferSize(__VA_ARGS__, size_t* bytes) { \
    *bytes = 1000;                                                 \
    return success;                                                \
  }                                                                \
  cusparseStatus_t name##_preprocess(__VA_ARGS__, void* buffer) {  \
    return buffer ? success : invalid;                             \
  }

PREPARATION(cusparseSpMM, cusparseHandle_t, cusparseOperation_t, cusparseOperation_t, const void*,
            cusparseConstSpMatDescr_t, cusparseConstDnMatDescr_t, const void*, cusparseDnMatDescr_t,
            cudaDataType, cusparseSpMMAlg_t)
PREPARATION(cusparseSpMV, cusparseHandle_t, cusparseOperation_t, const void*,
            cusparseConstSpMatDescr_t, cusparseConstDnVecDescr_t, const void*, cusparseDnVecDescr_t,
            cudaDataType, cusparseSpMVAlg_t)
PREPARATION(cusparseSDDMM, cusparseHandle_t, cusparseOperation_t, cusparseOperation_t, const void*,
            cusparseConstDnMatDescr_t, cusparseConstDnMatDescr_t, const void*, cusparseSpMatDescr_t,
            cudaDataType, cusparseSDDMMAlg_t)

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) {
  *handle = new cusparseContext;
  return success;
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { return destroy(handle); }
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t vector) { return destroy(vector); }

cusparseStatus_t cusparseGetVersion(cusparseHandle_t, int* version) {
  *version = 0;
  return success;
}

const char* cusparseGetErrorString(cusparseStatus_t status) {
  return status == CUSPARSE_STATUS_NOT_SUPPORTED ? "operation not supported" : "invalid value";
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t* matrix, int64_t rows, int64_t columns,
                                   int64_t entries, void* offsets, void* indices, void* values,
                                   cusparseIndexType_t offset_type, cusparseIndexType_t index_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
  if (offset_type != CUSPARSE_INDEX_32I || index_type != offset_type ||
      base != CUSPARSE_INDEX_BASE_ZERO) {
    return invalid;
  }
  *matrix = new cusparseSpMatDescr{rows,
                                   columns,
                                   {offsets, ScalarType::i32, rows + 1},
                                   {indices, ScalarType::i32, entries},
                                   {values, scalar_type(type), entries},
                                   true};
  return success;
}

cusparseStatus_t cusparseCreateCoo(cusparseSpMatDescr_t* matrix, int64_t, int64_t, int64_t, void*,
                                   void*, void*, cusparseIndexType_t index_type,
                                   cusparseIndexBase_t, cudaDataType) {
  *matrix = new cusparseSpMatDescr{};
  return index_type == CUSPARSE_INDEX_32I ? success : invalid;
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* matrix, int64_t rows, int64_t columns,
                                     int64_t leading, void* values, cudaDataType type,
                                     cusparseOrder_t order) {
  if (leading < (order == CUSPARSE_ORDER_ROW ? columns : rows)) return invalid;
  *matrix = new cusparseDnMatDescr{rows, columns, leading, order, {values, scalar_type(type)}};
  (*matrix)->values.count = (*matrix)->at(rows - 1, columns - 1) + 1;
  return success;
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t* vector, int64_t size, void* values,
                                     cudaDataType type) {
  *vector =
      new cusparseDnVecDescr{{size, 1, 1, CUSPARSE_ORDER_ROW, {values, scalar_type(type), size}}};
  return success;
}

cusparseStatus_t cusparseSpMM(cusparseHandle_t, cusparseOperation_t left, cusparseOperation_t right,
                              const void* alpha, cusparseConstSpMatDescr_t a,
                              cusparseConstDnMatDescr_t b, const void* beta, cusparseDnMatDescr_t c,
                              cudaDataType type, cusparseSpMMAlg_t algorithm, void*) {
  if (left != plain || right != plain || a->is_csr == (algorithm == CUSPARSE_SPMM_COO_ALG4)) {
    return invalid;
  }
  if (!a->is_csr || a->values.type != b->values.type) return CUSPARSE_STATUS_NOT_SUPPORTED;
  if (algorithm == CUSPARSE_SPMM_CSR_ALG3) return multiply(0, *a, *b, 0, *c, 10);
  if (algorithm != CUSPARSE_SPMM_CSR_ALG1 && algorithm != CUSPARSE_SPMM_CSR_ALG2) return invalid;
  return multiply(load_scalar(scalar_type(type), alpha), *a, *b,
                  load_scalar(scalar_type(type), beta), *c,
                  algorithm == CUSPARSE_SPMM_CSR_ALG1 ? 30 : 20);
}

cusparseStatus_t cusparseSpMV(cusparseHandle_t, cusparseOperation_t operation, const void* alpha,
                              cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x,
                              const void* beta, cusparseDnVecDescr_t y, cudaDataType type,
                              cusparseSpMVAlg_t algorithm, void*) {
  if (operation != plain ||
      (algorithm != CUSPARSE_SPMV_CSR_ALG1 && algorithm != CUSPARSE_SPMV_CSR_ALG2)) {
    return invalid;
  }
  return multiply(load_scalar(scalar_type(type), alpha), *a, *x,
                  load_scalar(scalar_type(type), beta), *y,
                  algorithm == CUSPARSE_SPMV_CSR_ALG1 ? 8 : 9);
}

cusparseStatus_t cusparseSDDMM(cusparseHandle_t, cusparseOperation_t left,
                               cusparseOperation_t right, const void* alpha,
                               cusparseConstDnMatDescr_t a, cusparseConstDnMatDescr_t b,
                               const void* beta, cusparseSpMatDescr_t c, cudaDataType type,
                               cusparseSDDMMAlg_t algorithm, void*) {
  if (left != plain || right != CUSPARSE_OPERATION_TRANSPOSE || a->columns != b->columns ||
      a->rows != c->rows || b->rows != c->columns || algorithm != CUSPARSE_SDDMM_ALG_DEFAULT) {
    return invalid;
  }
  const std::vector<Value> first = a->values.read();
  const std::vector<Value> second = b->values.read();
  std::vector<Value> result = c->values.read();
  for_each_entry(*c, [&](std::int64_t row, std::int64_t column, int entry) {
    Value dot = 0;
    for (int d = 0; d < a->columns; ++d) dot += first[a->at(row, d)] * second[b->at(column, d)];
    result[entry] = load_scalar(scalar_type(type), alpha) * dot +
                    load_scalar(scalar_type(type), beta) * result[entry];
  });
  c->values.write(result);
  stand_in_enqueue(10, 40);
  return success;
}

cusparseStatus_t cusparseSpMatSetAttribute(cusparseSpMatDescr_t matrix,
                                           cusparseSpMatAttribute_t attribute, void* data,
                                           size_t bytes) {
  if (attribute != CUSPARSE_SPMAT_FILL_MODE || bytes != sizeof(cusparseFillMode_t)) return invalid;
  matrix->half = *static_cast<cusparseFillMode_t*>(data);
  return success;
}

cusparseStatus_t cusparseSpMatGetSize(cusparseConstSpMatDescr_t matrix, int64_t* rows,
                                      int64_t* columns, int64_t* entries) {
  *rows = matrix->rows, *columns = matrix->columns, *entries = matrix->values.count;
  return success;
}

cusparseStatus_t cusparseCsrSetPointers(cusparseSpMatDescr_t matrix, void* offsets, void* indices,
                                        void* values) {
  matrix->offsets.data = offsets, matrix->indices.data = indices, matrix->values.data = values;
  return success;
}

cusparseStatus_t cusparseSpSV_createDescr(cusparseSpSVDescr_t* state) {
  *state = new cusparseSpSVDescr;
  return success;
}

cusparseStatus_t cusparseSpSV_destroyDescr(cusparseSpSVDescr_t state) { return destroy(state); }

cusparseStatus_t cusparseSpSV_bufferSize(cusparseHandle_t, cusparseOperation_t, const void*,
                                         cusparseConstSpMatDescr_t, cusparseConstDnVecDescr_t,
                                         cusparseDnVecDescr_t, cudaDataType, cusparseSpSVAlg_t,
                                         cusparseSpSVDescr_t, size_t* bytes) {
  *bytes = 1000;
  return success;
}

cusparseStatus_t cusparseSpSV_analysis(cusparseHandle_t, cusparseOperation_t, const void*,
                                       cusparseConstSpMatDescr_t, cusparseConstDnVecDescr_t,
                                       cusparseDnVecDescr_t, cudaDataType, cusparseSpSVAlg_t,
                                       cusparseSpSVDescr_t state, void* buffer) {
  state->is_analysed = buffer != nullptr;
  return success;
}

cusparseStatus_t cusparseSpSV_solve(cusparseHandle_t, cusparseOperation_t operation,
                                    const void* alpha, cusparseConstSpMatDescr_t a,
                                    cusparseConstDnVecDescr_t b, cusparseDnVecDescr_t x,
                                    cudaDataType type, cusparseSpSVAlg_t algorithm,
                                    cusparseSpSVDescr_t state) {
  if (operation != plain || algorithm != CUSPARSE_SPSV_ALG_DEFAULT || !state->is_analysed)
    return invalid;
  const bool is_upper = a->half == CUSPARSE_FILL_MODE_UPPER;
  Entries entries = entries_of(*a);
  std::vector<Value> values = b->values.read();
  for (std::int64_t turn = 0; turn < a->rows; ++turn) {
    const std::int64_t row = is_upper ? a->rows - 1 - turn : turn;
    values[row] *= load_scalar(scalar_type(type), alpha);
    const auto end = entries.lower_bound({row, is_upper ? a->columns : row});
    for (auto entry = entries.lower_bound({row, is_upper ? row + 1 : 0}); entry != end; ++entry)
      values[row] -= entry->second * values[entry->first.second];
    values[row] /= entries[{row, row}];
  }
  x->values.write(values);
  stand_in_enqueue(10, 50);
  return success;
}

cusparseStatus_t cusparseSpGEMM_createDescr(cusparseSpGEMMDescr_t* state) {
  *state = new cusparseSpGEMMDescr;
  return success;
}

cusparseStatus_t cusparseSpGEMM_destroyDescr(cusparseSpGEMMDescr_t state) { return destroy(state); }

cusparseStatus_t cusparseSpGEMMreuse_workEstimation(cusparseHandle_t, cusparseOperation_t,
                                                    cusparseOperation_t, cusparseConstSpMatDescr_t,
                                                    cusparseConstSpMatDescr_t, cusparseSpMatDescr_t,
                                                    cusparseSpGEMMAlg_t,
                                                    cusparseSpGEMMDescr_t state, size_t* bytes,
                                                    void* buffer) {
  return stage(*state, 0, {{bytes, buffer}});
}

cusparseStatus_t cusparseSpGEMMreuse_nnz(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                         cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b,
                                         cusparseSpMatDescr_t c, cusparseSpGEMMAlg_t,
                                         cusparseSpGEMMDescr_t state, size_t* bytes2, void* buffer2,
                                         size_t* bytes3, void* buffer3, size_t* bytes4,
                                         void* buffer4) {
  c->indices.count = c->values.count = std::ssize(product_of(*a, *b));
  return stage(*state, 1, {{bytes2, buffer2}, {bytes3, buffer3}, {bytes4, buffer4}});
}

cusparseStatus_t cusparseSpGEMMreuse_copy(cusparseHandle_t, cusparseOperation_t,
                                          cusparseOperation_t, cusparseConstSpMatDescr_t,
                                          cusparseConstSpMatDescr_t, cusparseSpMatDescr_t c,
                                          cusparseSpGEMMAlg_t, cusparseSpGEMMDescr_t state,
                                          size_t* bytes, void* buffer) {
  return c->indices.data ? stage(*state, 2, {{bytes, buffer}}) : invalid;
}

cusparseStatus_t cusparseSpGEMMreuse_compute(cusparseHandle_t, cusparseOperation_t left,
                                             cusparseOperation_t right, const void* alpha,
                                             cusparseConstSpMatDescr_t a,
                                             cusparseConstSpMatDescr_t b, const void* beta,
                                             cusparseSpMatDescr_t c, cudaDataType type,
                                             cusparseSpGEMMAlg_t algorithm,
                                             cusparseSpGEMMDescr_t state) {
  if (left != plain || right != plain || state->stages_done != 3 || a->columns != b->rows ||
      load_scalar(scalar_type(type), beta) != 0.0)
    return invalid;
  std::vector<Value> values;
  for (const auto& [at, value] : product_of(*a, *b))
    values.push_back(load_scalar(scalar_type(type), alpha) * value);
  c->values.write(values);
  stand_in_enqueue(10, algorithm == CUSPARSE_SPGEMM_CSR_ALG_DETERMINITIC ? 70 : 60);
  return success;
}
