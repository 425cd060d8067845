#pragma once

#include <nvrtc.h>

#include <memory>

#include "context.h"

namespace ferrule::gpu::cuda {

/// Compiles kernels for a context's GPU, with NVRTC.
class Compiler {
 public:
  explicit Compiler(const Context& context);

  std::unique_ptr<Launchable> compile(const Source& source) const;

 private:
  struct Api {
    Library library{"libnvrtc.so." + std::to_string(kMajorVersion),
                    "It comes with the CUDA toolkit, and with the package nvidia-cuda-nvrtc."};
    FERRULE_IMPORT(nvrtcGetErrorString);
    FERRULE_IMPORT(nvrtcGetNumSupportedArchs);
    FERRULE_IMPORT(nvrtcGetSupportedArchs);
    FERRULE_IMPORT(nvrtcCreateProgram);
    FERRULE_IMPORT(nvrtcDestroyProgram);
    FERRULE_IMPORT(nvrtcCompileProgram);
    FERRULE_IMPORT(nvrtcGetProgramLogSize);
    FERRULE_IMPORT(nvrtcGetProgramLog);
    FERRULE_IMPORT(nvrtcGetCUBINSize);
    FERRULE_IMPORT(nvrtcGetCUBIN);
    FERRULE_IMPORT(nvrtcGetPTXSize);
    FERRULE_IMPORT(nvrtcGetPTX);
  };

  void check(nvrtcResult result) const;
  std::string image_of(const std::string& text) const;

  const Context& context_;
  Api api_;
  int architecture_ = 0;
  /// Otherwise the GPU is newer than NVRTC, and the driver finishes the job from PTX.
  bool is_exact_ = false;
};

}  // namespace ferrule::gpu::cuda
