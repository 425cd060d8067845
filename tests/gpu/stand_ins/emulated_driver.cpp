// As much of CUDA's driver as the provider uses, on the host. Device memory is the C library's, and
// a module is a shared library from emulated_compiler.cpp. It ends the process where the real one
// would be misused.

#include "emulated_driver.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "tally.h"

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr)

using stand_in::add;
using stand_in::Count;
using stand_in::enqueue;
using stand_in::Mishap;

struct CUgraph_st {
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st : CUgraph_st {
  CUgraph capture = nullptr;
  /// A real loss spoils the whole process. Here it spoils one stream, so that tests can go on.
  bool is_lost = false;
};
struct CUfunc_st {
  void (*launch)(int groups, int threads, void* parameters, void** buffers);
  int buffer_count;
  int parameter_bytes;
};
struct CUmod_st : CUfunc_st {};
struct CUctx_st {
  std::atomic<int> holders;
};

namespace {

CUctx_st primary;
thread_local int pushed_contexts = 0;

/// Kernels keep their shared memory in static arrays.
std::mutex device_mutex;

void insist(bool condition, const char* rule) {
  if (!condition) {
    std::fprintf(stderr, "CUDA is misused: %s\n", rule);
    std::abort();
  }
}

CUresult state_of_context() {
  insist(pushed_contexts > 0 && primary.holders > 0, "a call needs a current context");
  return CUDA_SUCCESS;
}

CUresult state_of(CUstream stream) {
  return stream->is_lost ? CUDA_ERROR_LAUNCH_FAILED : state_of_context();
}

template <typename Object>
CUresult destroy(Object* object) {
  delete object;
  return state_of_context();
}

void* pointer_at(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);
}

}  // namespace

CUresult stand_in::enqueue(CUstream stream, std::function<void()> work) {
  (stream->capture != nullptr ? stream->capture : stream)->work.push_back(std::move(work));
  return state_of(stream);
}

CUresult cuInit(unsigned /*flags*/) {
  return CUDA_SUCCESS;
}

/// The real NVRTC calls this, to share the driver's cache of kernels.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*name*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** words) {
  *words = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "unspecified launch failure";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int number) {
  *device = number;
  return number == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  std::snprintf(name, size, "Emulated GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  *context = &primary;
  ++primary.holders;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  insist(--primary.holders >= 0, "a context is released once");
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext /*context*/) {
  ++pushed_contexts;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* /*context*/) {
  insist(--pushed_contexts >= 0, "a context is popped once");
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return state_of_context();
}

CUresult cuStreamDestroy(CUstream stream) {
  return destroy(stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
  insist(stream->capture == nullptr, "nothing waits for a stream that is capturing");
  stream->is_lost |= is_due(Mishap::kLoss);
  const std::lock_guard lock(device_mutex);
  for (const std::function<void()>& work : std::exchange(stream->work, {})) {
    if (!stream->is_lost) {
      work();
    }
  }
  return state_of(stream);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  stream->capture = new CUgraph_st;
  return state_of_context();
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = std::exchange(stream->capture, nullptr);
  if (is_due(Mishap::kSpoiledCapture)) {
    delete std::exchange(*graph, nullptr);
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }
  return state_of_context();
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  add(Count::kPreparations);
  *executable = new CUgraphExec_st{*graph};
  return state_of_context();
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  add(Count::kLaunches);
  stream->work.insert(stream->work.end(), executable->work.begin(), executable->work.end());
  return state_of_context();
}

CUresult cuGraphDestroy(CUgraph graph) {
  return destroy(graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return destroy(executable);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  insist(bytes > 0, "an allocation is not empty");
  if (is_due(Mishap::kOutOfMemory)) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  add(Count::kAllocations);
  add(Count::kLiveBuffers);
  // As floats these are NaN, so a result that depends on them shows it.
  *address = reinterpret_cast<CUdeviceptr>(std::memset(std::malloc(bytes), 0xff, bytes));
  return state_of_context();
}

CUresult cuMemFree(CUdeviceptr address) {
  add(Count::kLiveBuffers, -1);
  std::free(pointer_at(address));
  return state_of_context();
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  *memory = std::malloc(bytes);
  return state_of_context();
}

CUresult cuMemFreeHost(void* memory) {
  std::free(memory);
  return state_of_context();
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  add(Count::kBytesUp, static_cast<int64_t>(bytes));
  return enqueue(stream, [=] { std::memcpy(pointer_at(to), from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  add(Count::kBytesDown, static_cast<int64_t>(bytes));
  return enqueue(stream, [=] { std::memcpy(to, pointer_at(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enqueue(stream, [=] { std::memcpy(pointer_at(to), pointer_at(from), bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return enqueue(stream, [=] { std::memset(pointer_at(to), value, bytes); });
}

/// An image from the real NVRTC is taken too, but cannot be launched.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  add(Count::kCompiles);
  const auto* path = static_cast<const char*>(image);
  *module = new CUmod_st{};
  if (!std::string_view(path).starts_with("\177ELF")) {
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    insist(library != nullptr, "a module is a cubin");
    (*module)->launch = reinterpret_cast<decltype(CUfunc_st::launch)>(dlsym(library, "launch"));
    (*module)->buffer_count = *static_cast<int*>(dlsym(library, "buffer_count"));
    (*module)->parameter_bytes = *static_cast<int*>(dlsym(library, "parameter_bytes"));
  }
  return state_of_context();
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = module;
  return std::string_view(name) == "run" ? state_of_context() : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleUnload(CUmodule module) {
  return destroy(module);
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups, unsigned groups_down,
                        unsigned groups_deep, unsigned threads, unsigned threads_down,
                        unsigned threads_deep, unsigned shared_bytes, CUstream stream,
                        void** arguments, void** /*extra*/) {
  insist(groups > 0 && threads > 0 && threads <= 1024, "a launch has groups and threads");
  insist(groups_down * groups_deep * threads_down * threads_deep == 1 && shared_bytes == 0,
         "the emulator has only one dimension");
  add(Count::kLaunches, stream->capture == nullptr ? 1 : 0);
  const auto* first = static_cast<const char*>(arguments[0]);
  std::vector<char> parameters(first, first + function->parameter_bytes);
  std::vector<void*> buffers(function->buffer_count);
  for (size_t index = 0; index < buffers.size(); ++index) {
    buffers[index] = pointer_at(*static_cast<CUdeviceptr*>(arguments[1 + index]));
  }
  return enqueue(stream, [=]() mutable {
    function->launch(groups, threads, parameters.data(), buffers.data());
  });
}

// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr)
