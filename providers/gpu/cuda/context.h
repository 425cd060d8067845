#pragma once

#include <cuda.h>

#include <functional>
#include <mutex>

#include "driver.h"
#include "library.h"
#include "options.h"

namespace ferrule::gpu::cuda {

inline constexpr int kMajorVersion = CUDA_VERSION / 1000;

struct DriverApi {
  Library library{"libcuda.so.1", "Is the NVIDIA driver installed?"};
  FERRULE_IMPORT(cuInit);
  FERRULE_IMPORT(cuDriverGetVersion);
  FERRULE_IMPORT(cuGetErrorString);
  FERRULE_IMPORT(cuDeviceGetCount);
  FERRULE_IMPORT(cuDeviceGet);
  FERRULE_IMPORT(cuDeviceGetName);
  FERRULE_IMPORT(cuDeviceGetAttribute);
  FERRULE_IMPORT(cuDevicePrimaryCtxRetain);
  FERRULE_IMPORT(cuDevicePrimaryCtxRelease);
  FERRULE_IMPORT(cuCtxPushCurrent);
  FERRULE_IMPORT(cuCtxPopCurrent);
  FERRULE_IMPORT(cuStreamCreate);
  FERRULE_IMPORT(cuStreamDestroy);
  FERRULE_IMPORT(cuStreamSynchronize);
  FERRULE_IMPORT(cuStreamBeginCapture);
  FERRULE_IMPORT(cuStreamEndCapture);
  FERRULE_IMPORT(cuGraphInstantiateWithFlags);
  FERRULE_IMPORT(cuGraphLaunch);
  FERRULE_IMPORT(cuGraphDestroy);
  FERRULE_IMPORT(cuGraphExecDestroy);
  FERRULE_IMPORT(cuMemAlloc);
  FERRULE_IMPORT(cuMemFree);
  FERRULE_IMPORT(cuMemHostAlloc);
  FERRULE_IMPORT(cuMemFreeHost);
  FERRULE_IMPORT(cuMemcpyHtoDAsync);
  FERRULE_IMPORT(cuMemcpyDtoHAsync);
  FERRULE_IMPORT(cuMemcpyDtoDAsync);
  FERRULE_IMPORT(cuMemsetD8Async);
  FERRULE_IMPORT(cuModuleLoadData);
  FERRULE_IMPORT(cuModuleGetFunction);
  FERRULE_IMPORT(cuModuleUnload);
  FERRULE_IMPORT(cuLaunchKernel);
};

/// Runs a function when it is destroyed, if it has been given one.
class Undo {
 public:
  Undo() = default;
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  ~Undo() {
    if (action_) {
      action_();
    }
  }

  void set(std::function<void()> action) { action_ = std::move(action); }

 private:
  std::function<void()> action_;
};

/// A GPU's primary context, which other libraries in the process share, and a stream of our own.
class Context {
 public:
  /// While it lives, this thread has the stream to itself, and the context is its current one.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Context& context_;
    std::lock_guard<std::recursive_mutex> lock_;
  };

  Context(const ferrule_host& host, const Options& options);

  const DriverApi& api() const { return api_; }
  CUstream stream() const { return stream_; }
  const std::string& name() const { return names_[index_]; }
  const std::vector<std::string>& all_names() const { return names_; }

  /// 90 for compute capability 9.0.
  int architecture() const;

  void check(CUresult result) const;

  void synchronize() const { check(api_.cuStreamSynchronize(stream_)); }

  /// Frees something once the queue is done with it. A failure is logged.
  void release(FunctionRef<CUresult()> action) const noexcept;

 private:
  const ferrule_host& host_;
  DriverApi api_;
  std::vector<std::string> names_;
  size_t index_ = 0;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  mutable std::recursive_mutex mutex_;
  Undo context_undo_;
  Undo stream_undo_;
};

class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(const Context& context, size_t bytes);
  ~DeviceBuffer() override;

  CUdeviceptr address() const { return address_; }

 private:
  const Context& context_;
  CUdeviceptr address_ = 0;
};

inline CUdeviceptr address_of(Range range) {
  return static_cast<const DeviceBuffer*>(range.buffer)->address() + range.offset;
}

/// A program that can put a command in the stream. The caller has a scope.
struct Launchable : Program {
  virtual void launch(const Command& command) const = 0;
};

}  // namespace ferrule::gpu::cuda
