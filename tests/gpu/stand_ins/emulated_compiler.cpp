// NVRTC's interface over the host's compiler. A "cubin" is the path of a shared library. Each
// kernel's text stays in KERNEL_FOLDER, where a test finds it for the real NVRTC.

#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

// NOLINTBEGIN(readability-identifier-naming)

struct _nvrtcProgram {
  std::string text;
  std::string library;
};

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  *architectures = 90;
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult /*result*/) {
  return "an error of the emulator";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char* /*name*/,
                               int /*header_count*/, const char* const* /*headers*/,
                               const char* const* /*header_names*/) {
  *program = new _nvrtcProgram{text};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

/// The compiler's messages go to standard error.
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int /*count*/, const char* const* /*flags*/) {
  namespace files = std::filesystem;
  const bool is_sanitized = dlsym(RTLD_DEFAULT, "__asan_init") != nullptr;
  const std::string stem =
      KERNEL_FOLDER "/" + std::to_string(std::hash<std::string>()(program->text));
  program->library = stem + (is_sanitized ? ".sanitized.so" : ".so");
  if (files::exists(program->library) && files::exists(stem + ".cu") &&
      files::last_write_time(program->library) > files::last_write_time(AS_HOST)) {
    return NVRTC_SUCCESS;
  }
  // Other threads and processes may be at the same kernel.
  const std::string draft = stem + "." + std::to_string(gettid());
  std::ofstream(draft) << program->text;
  files::rename(draft, stem + ".cu");
  const std::string command = "LD_PRELOAD= '" HOST_COMPILER
                              "' -std=c++20 -shared -fPIC -nostdlib -x c++ '" AS_HOST
                              "' '-DKERNEL_FILE=\"" +
                              stem + ".cu\"' -o '" + draft + "' -lstdc++ -lm -lc" +
                              (is_sanitized ? " -fsanitize=address" : "");
  if (std::system(command.c_str()) != 0) {
    return NVRTC_ERROR_COMPILATION;
  }
  files::rename(draft, program->library);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram /*program*/, size_t* size) {
  *size = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram /*program*/, char* log) {
  *log = '\0';
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  *size = program->library.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  std::memcpy(image, program->library.c_str(), program->library.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram /*program*/, size_t* /*size*/) {
  return NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram /*program*/, char* /*text*/) {
  return NVRTC_ERROR_INVALID_PROGRAM;
}

// NOLINTEND(readability-identifier-naming)
