#pragma once

#include <string>
#include <string_view>

namespace ferrule::gpu::cuda {

/// One of NVIDIA's libraries. It is never unloaded.
class Library {
 public:
  /// `advice` ends the message if it cannot be loaded.
  Library(std::string name, std::string_view advice);

  void* find(const char* symbol) const;

 private:
  std::string name_;
  void* handle_;
};

}  // namespace ferrule::gpu::cuda

/// Declares a member that points to a function of the member `library`. NVIDIA's headers rename
/// many functions by macros, so the name is expanded before it is quoted.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FERRULE_IMPORT(name) FERRULE_IMPORT_EXPANDED(name)
#define FERRULE_IMPORT_EXPANDED(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(#name))  // NOLINT
