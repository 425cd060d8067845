#include "library.h"

#include <dlfcn.h>

#include <utility>

#include "common/failure.h"

namespace ferrule::gpu::cuda {

Library::Library(std::string name, std::string_view advice)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    const std::string_view cause = dlerror();
    const bool is_missing = cause.starts_with(name_ + ": cannot open");
    throw Failure(FERRULE_NOT_FOUND, "it needs {}, which {}{}. {}", name_,
                  is_missing ? "was not found" : "did not load: ", is_missing ? "" : cause, advice);
  }
}

void* Library::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) {
    throw Failure(FERRULE_NOT_FOUND, "{} is too old: it has no {}", name_, symbol);
  }
  return address;
}

}  // namespace ferrule::gpu::cuda
