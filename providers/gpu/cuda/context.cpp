#include "context.h"

#include <array>

#include "common/failure.h"
#include "support/integers.h"

namespace ferrule::gpu::cuda {
namespace {

ferrule_code code_of(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return FERRULE_OUT_OF_MEMORY;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return FERRULE_NOT_FOUND;
    // After any of these, every call in the context fails.
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
#if CUDA_VERSION >= 13000
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
#endif
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_UNKNOWN: return FERRULE_DEVICE_LOST;
    default: return FERRULE_FAILED;
  }
}

}  // namespace

Context::Scope::Scope(const Context& context) : context_(context), lock_(context.mutex_) {
  context.check(context.api_.cuCtxPushCurrent(context.context_));
}

Context::Scope::~Scope() {
  CUcontext ours = nullptr;
  context_.api_.cuCtxPopCurrent(&ours);
}

Context::Context(const ferrule_host& host, const Options& options) : host_(host) {
  check(api_.cuInit(0));
  int version = 0;
  check(api_.cuDriverGetVersion(&version));
  if (version / 1000 < kMajorVersion) {
    throw Failure(FERRULE_NOT_FOUND, "it was built for CUDA {}, but the NVIDIA driver is for {}",
                  kMajorVersion, version / 1000);
  }
  int count = 0;
  check(api_.cuDeviceGetCount(&count));
  for (int index = 0; index < count; ++index) {
    std::array<char, 256> name{};
    check(api_.cuDeviceGet(&device_, index));
    check(api_.cuDeviceGetName(name.data(), name.size() - 1, device_));
    names_.emplace_back(name.data());
  }
  index_ = choose_device(options, names_);
  check(api_.cuDeviceGet(&device_, static_cast<int>(index_)));
  check(api_.cuDevicePrimaryCtxRetain(&context_, device_));
  context_undo_.set([this] { api_.cuDevicePrimaryCtxRelease(device_); });
  const Scope scope(*this);
  check(api_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
  stream_undo_.set([this] { release([this] { return api_.cuStreamDestroy(stream_); }); });
}

int Context::architecture() const {
  int major = 0;
  int minor = 0;
  check(api_.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_));
  check(api_.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_));
  return 10 * major + minor;
}

void Context::check(CUresult result) const {
  if (result != CUDA_SUCCESS) {
    const char* words = nullptr;
    api_.cuGetErrorString(result, &words);
    throw Failure(code_of(result), "CUDA error {}: {}", static_cast<int>(result),
                  words != nullptr ? words : "it has no description");
  }
}

void Context::release(FunctionRef<CUresult()> action) const noexcept {
  try {
    const Scope scope(*this);
    api_.cuStreamSynchronize(stream_);  // If this fails, so does the next call that waits.
    check(action());
  } catch (const Failure& failure) {
    if (failure.code() != FERRULE_DEVICE_LOST) {
      host_.write_log(host_.log, FERRULE_LOG_ERROR, failure.what());
    }
  }
}

DeviceBuffer::DeviceBuffer(const Context& context, size_t bytes) : context_(context) {
  const Context::Scope scope(context);
  context.check(context.api().cuMemAlloc(&address_, round_up(bytes, sizeof(uint32_t))));
}

DeviceBuffer::~DeviceBuffer() {
  context_.release([this] { return context_.api().cuMemFree(address_); });
}

}  // namespace ferrule::gpu::cuda
