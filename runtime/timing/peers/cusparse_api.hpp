// The little of cuSPARSE's C interface that is used, so that a build needs no header of it.
// tests/timing holds it to the real one.
#pragma once

#include <library_types.h>

#include <cstdint>

#include "base/shared_library.hpp"

namespace spartile::runtime {

struct CusparseApi {
  enum Status { success = 0, not_supported = 10 };
  enum Operation { plain = 0, transposed = 1 };
  enum Order { column_major = 1, row_major = 2 };
  enum IndexType { int32 = 2 };
  enum IndexBase { from_zero = 0 };
  enum Attribute { fill_mode = 0 };
  enum FillMode { lower = 0, upper = 1 };

  /// The library's handle, or a descriptor.
  using Handle = void*;
  using Size = std::int64_t;
  using Type = cudaDataType;

  /// A product's three calls, which differ in their last argument.
  template <class... Arguments>
  struct Calls {
    Calls(const SharedLibrary& library, const std::string& name)
        : buffer_size(library.symbol<decltype(buffer_size)>((name + "_bufferSize").c_str())),
          preprocess(library.symbol<decltype(preprocess)>((name + "_preprocess").c_str())),
          run(library.symbol<decltype(run)>(name.c_str())) {}

    Status (*buffer_size)(Arguments..., std::size_t* bytes);
    Status (*preprocess)(Arguments..., void* buffer);
    Status (*run)(Arguments..., void* buffer);
  };

  /// The handle, the operations, alpha, two factors, beta, the result, the sums' type, an
  /// algorithm.
  template <class... Operations>
  using Product =
      Calls<Handle, Operations..., const void*, Handle, Handle, const void*, Handle, Type, int>;

  /// The handle, the operation, alpha, the matrix, b, x, the type, an algorithm and its state.
  template <class... Last>
  using Solve = Status(Handle, Operation, const void*, Handle, Handle, Handle, Type, int, Handle,
                       Last...);
  /// The handle, the operations, the three matrices, an algorithm and its state.
  template <class... Buffers>
  using Stage = Status(Handle, Operation, Operation, Handle, Handle, Handle, int, Handle,
                       Buffers...);

  SharedLibrary library;
  SPARTILE_DECLARE(cusparseCreate, Status(Handle*));
  SPARTILE_DECLARE(cusparseCreateCoo, Status(Handle*, Size, Size, Size, void*, void*, void*,
                                             IndexType, IndexBase, Type));
  SPARTILE_DECLARE(cusparseCreateCsr, Status(Handle*, Size, Size, Size, void*, void*, void*,
                                             IndexType, IndexType, IndexBase, Type));
  SPARTILE_DECLARE(cusparseCreateDnMat, Status(Handle*, Size, Size, Size, void*, Type, Order));
  SPARTILE_DECLARE(cusparseCreateDnVec, Status(Handle*, Size, void*, Type));
  SPARTILE_DECLARE(cusparseCsrSetPointers, Status(Handle, void*, void*, void*));
  SPARTILE_DECLARE(cusparseDestroy, Status(Handle));
  SPARTILE_DECLARE(cusparseDestroyDnMat, Status(Handle));
  SPARTILE_DECLARE(cusparseDestroyDnVec, Status(Handle));
  SPARTILE_DECLARE(cusparseDestroySpMat, Status(Handle));
  SPARTILE_DECLARE(cusparseGetErrorString, const char*(Status));
  SPARTILE_DECLARE(cusparseGetVersion, Status(Handle, int*));
  SPARTILE_DECLARE(cusparseSpGEMM_createDescr, Status(Handle*));
  SPARTILE_DECLARE(cusparseSpGEMM_destroyDescr, Status(Handle));
  SPARTILE_DECLARE(cusparseSpGEMMreuse_compute,
                   Status(Handle, Operation, Operation, const void*, Handle, Handle, const void*,
                          Handle, Type, int, Handle));
  SPARTILE_DECLARE(cusparseSpGEMMreuse_copy, Stage<std::size_t*, void*>);
  SPARTILE_DECLARE(cusparseSpGEMMreuse_nnz,
                   Stage<std::size_t*, void*, std::size_t*, void*, std::size_t*, void*>);
  SPARTILE_DECLARE(cusparseSpGEMMreuse_workEstimation, Stage<std::size_t*, void*>);
  SPARTILE_DECLARE(cusparseSpMatGetSize, Status(Handle, Size*, Size*, Size*));
  SPARTILE_DECLARE(cusparseSpMatSetAttribute, Status(Handle, Attribute, void*, std::size_t));
  SPARTILE_DECLARE(cusparseSpSV_analysis, Solve<void*>);
  SPARTILE_DECLARE(cusparseSpSV_bufferSize, Solve<std::size_t*>);
  SPARTILE_DECLARE(cusparseSpSV_createDescr, Status(Handle*));
  SPARTILE_DECLARE(cusparseSpSV_destroyDescr, Status(Handle));
  SPARTILE_DECLARE(cusparseSpSV_solve, Solve<>);
  Product<Operation, Operation> sddmm{library, "cusparseSDDMM"};
  Product<Operation, Operation> spmm{library, "cusparseSpMM"};
  Product<Operation> spmv{library, "cusparseSpMV"};
};

}  // namespace spartile::runtime
