// cuBLASLt's product of column-major matrices, as its manual defines it.

#include <cublasLt.h>

#include <cstring>

#include "emulated_driver.h"
#include "support/narrow_float.h"
#include "tally.h"

// NOLINTBEGIN(readability-identifier-naming)

struct cublasLtContext {};

namespace {

struct Layout {
  float at(const void* matrix, uint64_t row, uint64_t column) const {
    const uint64_t index = column * stride + row;
    return type == CUDA_R_16F
               ? ferrule::kFloat16Format.decode(static_cast<const uint16_t*>(matrix)[index])
               : static_cast<const float*>(matrix)[index];
  }

  cudaDataType type;
  uint64_t rows;
  uint64_t columns;
  uint64_t stride;
};

Layout layout_of(cublasLtMatrixLayout_t described) {
  Layout layout{};
  std::memcpy(&layout, described, sizeof(layout));
  return layout;
}

cublasStatus_t valid_if(bool condition) {
  return condition ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  *handle = new cublasLtContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t described, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t columns,
                                                 int64_t stride) {
  const Layout layout{type, rows, columns, static_cast<uint64_t>(stride)};
  std::memcpy(described, &layout, sizeof(layout));
  return valid_if(size == sizeof(*described) && rows > 0 && columns > 0 && layout.stride >= rows);
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t size,
                                               cublasComputeType_t sums, cudaDataType_t scales) {
  operation->data[0] = CUBLAS_OP_N;
  return valid_if(size == sizeof(*operation) && sums == CUBLAS_COMPUTE_32F && scales == CUDA_R_32F);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size) {
  operation->data[0] = *static_cast<const int32_t*>(value);
  return valid_if(attribute == CUBLASLT_MATMUL_DESC_TRANSA && size == sizeof(int32_t));
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* /*c*/, cublasLtMatrixLayout_t /*c_layout*/, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* /*algorithm*/, void* /*workspace*/,
                              size_t /*workspace_bytes*/, cudaStream_t stream) {
  const bool is_transposed = operation->data[0] == CUBLAS_OP_T;
  const Layout left = layout_of(a_layout);
  const Layout right = layout_of(b_layout);
  const Layout result = layout_of(d_layout);
  const float scale = *static_cast<const float*>(alpha);
  if ((is_transposed ? left.columns : left.rows) != result.rows ||
      (is_transposed ? left.rows : left.columns) != right.rows || right.columns != result.columns ||
      left.type != right.type || result.type != CUDA_R_32F ||
      *static_cast<const float*>(beta) != 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  add(stand_in::Count::kLibraryProducts);
  const CUresult queued = stand_in::enqueue(stream, [=] {
    for (uint64_t index = 0; index < result.rows * result.columns; ++index) {
      const uint64_t row = index % result.rows;
      const uint64_t column = index / result.rows;
      float sum = 0;
      for (uint64_t step = 0; step < right.rows; ++step) {
        sum += (is_transposed ? left.at(a, step, row) : left.at(a, row, step)) *
               right.at(b, step, column);
      }
      static_cast<float*>(d)[column * result.stride + row] = scale * sum;
    }
  });
  return queued == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

// NOLINTEND(readability-identifier-naming)
