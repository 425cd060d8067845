#include "compiler.h"

#include <algorithm>

#include "common/failure.h"

namespace ferrule::gpu::cuda {
namespace {

class Module final : public Launchable {
 public:
  Module(const Context& context, const std::string& image, int threads)
      : context_(context), threads_(threads) {
    const DriverApi& api = context.api();
    const Context::Scope scope(context);
    context.check(api.cuModuleLoadData(&module_, image.data()));
    unload_.set([&] { context_.release([&] { return context_.api().cuModuleUnload(module_); }); });
    context.check(api.cuModuleGetFunction(&function_, module_, "run"));
  }

  void launch(const Command& command) const override {
    std::vector<CUdeviceptr> addresses(command.ranges.size());
    std::ranges::transform(command.ranges, addresses.begin(), address_of);
    std::vector<void*> arguments = {const_cast<int32_t*>(command.parameters.data())};
    for (CUdeviceptr& address : addresses) {
      arguments.push_back(&address);
    }
    context_.check(context_.api().cuLaunchKernel(function_, command.parameters[0], 1, 1, threads_,
                                                 1, 1, 0, context_.stream(), arguments.data(),
                                                 nullptr));
  }

 private:
  const Context& context_;
  int threads_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  Undo unload_;
};

}  // namespace

Compiler::Compiler(const Context& context) : context_(context) {
  int count = 0;
  check(api_.nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(api_.nvrtcGetSupportedArchs(known.data()));
  const int wanted = context.architecture();
  for (const int architecture : known) {
    architecture_ = architecture <= wanted ? std::max(architecture_, architecture) : architecture_;
  }
  if (architecture_ == 0) {
    throw Failure(FERRULE_NOT_FOUND,
                  "{} has compute capability {}.{}, which is too old for CUDA {}", context.name(),
                  wanted / 10, wanted % 10, kMajorVersion);
  }
  is_exact_ = architecture_ == wanted;
}

void Compiler::check(nvrtcResult result) const {
  if (result != NVRTC_SUCCESS) {
    throw Failure(FERRULE_FAILED, "NVRTC failed with {}", api_.nvrtcGetErrorString(result));
  }
}

std::string Compiler::image_of(const std::string& text) const {
  nvrtcProgram program = nullptr;
  check(api_.nvrtcCreateProgram(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr));
  Undo destroy;
  destroy.set([&] { api_.nvrtcDestroyProgram(&program); });
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  };
  const std::string target =
      fmt::format("--gpu-architecture={}_{}", is_exact_ ? "sm" : "compute", architecture_);
  const char* option = target.c_str();
  if (api_.nvrtcCompileProgram(program, 1, &option) != NVRTC_SUCCESS) {
    throw Failure(FERRULE_FAILED, "NVRTC did not compile a kernel: {}",
                  fetch(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog).c_str());
  }
  return is_exact_ ? fetch(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN)
                   : fetch(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX);
}

std::unique_ptr<Launchable> Compiler::compile(const Source& source) const {
  return std::make_unique<Module>(context_, image_of(source.text), source.threads);
}

}  // namespace ferrule::gpu::cuda
