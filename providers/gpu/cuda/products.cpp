#include "products.h"

#include <cublasLt.h>

#include "common/failure.h"

namespace ferrule::gpu::cuda {
namespace {

/// What NVIDIA recommends for Hopper. Older chips need less.
constexpr size_t kWorkspaceBytes = size_t{32} << 20;

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Failure(status == CUBLAS_STATUS_ALLOC_FAILED ? FERRULE_OUT_OF_MEMORY : FERRULE_FAILED,
                  "cuBLASLt failed with status {}", static_cast<int>(status));
  }
}

void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

struct Products::State {
  explicit State(const Context& owner) : context(owner), workspace(owner, kWorkspaceBytes) {
    const Context::Scope scope(context);
    check_blas(cublasLtCreate(&handle));
    destroy.set([this] {
      context.release([this] {
        check_blas(cublasLtDestroy(handle));
        return CUDA_SUCCESS;
      });
    });
  }

  Library library{"libcublasLt.so." + std::to_string(kMajorVersion),
                  "It comes with the CUDA toolkit, and with the package nvidia-cublas."};
  FERRULE_IMPORT(cublasLtCreate);
  FERRULE_IMPORT(cublasLtDestroy);
  FERRULE_IMPORT(cublasLtMatmulDescInit_internal);
  FERRULE_IMPORT(cublasLtMatmulDescSetAttribute);
  FERRULE_IMPORT(cublasLtMatrixLayoutInit_internal);
  FERRULE_IMPORT(cublasLtMatmul);

  const Context& context;
  DeviceBuffer workspace;
  cublasLtHandle_t handle = nullptr;
  Undo destroy;
};

class Products::Call final : public Launchable {
 public:
  Call(const State& state, LibraryProduct product) : state_(state), product_(product) {}

  /// cuBLAS's matrices are column-major, and so it sees ours transposed: it is asked for the
  /// transposed right times the transposed left.
  void launch(const Command& command) const override {
    const int64_t rows = command.parameters[1];
    const int64_t columns = command.parameters[2];
    const int64_t depth = command.parameters[3];
    const cudaDataType type = product_.is_float16 ? CUDA_R_16F : CUDA_R_32F;
    const bool is_transposed = product_.is_right_transposed;
    auto right = is_transposed ? layout(type, depth, columns) : layout(type, columns, depth);
    auto left = layout(type, depth, rows);
    auto result = layout(CUDA_R_32F, columns, rows);

    cublasLtMatmulDescOpaque_t operation{};
    check_blas(state_.cublasLtMatmulDescInit_internal(&operation, sizeof(operation),
                                                      CUBLAS_COMPUTE_32F, CUDA_R_32F));
    const int32_t transposition = is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    check_blas(state_.cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_TRANSA,
                                                     &transposition, sizeof(transposition)));
    const float one = 1;
    const float zero = 0;
    const auto memory = [&](size_t index) { return pointer_to(address_of(command.ranges[index])); };
    // With no algorithm given, it picks one, and remembers that for these sizes.
    check_blas(state_.cublasLtMatmul(state_.handle, &operation, &one, memory(1), &right, memory(0),
                                     &left, &zero, memory(2), &result, memory(2), &result, nullptr,
                                     pointer_to(state_.workspace.address()), kWorkspaceBytes,
                                     state_.context.stream()));
  }

 private:
  cublasLtMatrixLayoutOpaque_t layout(cudaDataType type, int64_t height, int64_t width) const {
    cublasLtMatrixLayoutOpaque_t matrix{};
    check_blas(state_.cublasLtMatrixLayoutInit_internal(&matrix, sizeof(matrix), type, height,
                                                        width, height));
    return matrix;
  }

  const State& state_;
  LibraryProduct product_;
};

Products::Products(const Context& context) : state_(std::make_unique<State>(context)) {}

Products::~Products() = default;

std::unique_ptr<Launchable> Products::prepare(LibraryProduct product) const {
  return std::make_unique<Call>(*state_, product);
}

}  // namespace ferrule::gpu::cuda
