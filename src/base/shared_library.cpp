#include "base/shared_library.h"

#include <dlfcn.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace ferrule {
namespace {

[[noreturn]] void fail_to_load(const std::string& path, std::string_view message) {
  // The loader's messages read "FILE: what is wrong with it".
  const std::string_view subject = message.substr(0, message.find(": "));
  if (!message.starts_with(path) && message.find("cannot open") != std::string_view::npos) {
    fail(ErrorCode::kNotFound, "{} needs {}, which was not found", path, subject);
  }
  if (message.starts_with(path)) {
    message.remove_prefix(std::min(message.size(), path.size() + 2));
  }
  fail(ErrorCode::kNotFound, "{} cannot be loaded: {}", path, message);
}

/// Noted while the library loads, since the loader's name for it may be relative to a working
/// folder that later changes.
struct OwnPath {
  OwnPath() noexcept {
    Dl_info info{};
    if (dladdr(this, &info) == 0 || realpath(info.dli_fname, characters) == nullptr) {
      characters[0] = '\0';
    }
  }

  char characters[PATH_MAX];
};

const OwnPath own_path;

}  // namespace

void* load_symbol(const std::string& path, const char* symbol) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    fail_to_load(path, dlerror());
  }
  void* address = dlsym(library, symbol);
  dlclose(library);
  if (address == nullptr) {
    fail(ErrorCode::kNotFound, "{} does not export {}", path, symbol);
  }
  return address;
}

std::string own_library_folder() {
  return folder_of(own_path.characters);
}

}  // namespace ferrule
