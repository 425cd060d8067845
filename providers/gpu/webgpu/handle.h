#pragma once

#include <wgpu.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace ferrule::gpu::webgpu {

template <auto kRelease>
struct Releaser {
  void operator()(auto* object) const { kRelease(object); }
};

/// Owns one reference to an object of WebGPU.
template <typename Pointer, void (*kRelease)(Pointer)>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Releaser<kRelease>>;

inline WGPUStringView to_view(std::string_view text) {
  return {text.data(), text.size()};
}

inline std::string from_view(WGPUStringView view) {
  if (view.data == nullptr) {
    return {};
  }
  return view.length == WGPU_STRLEN ? std::string(view.data) : std::string(view.data, view.length);
}

}  // namespace ferrule::gpu::webgpu
