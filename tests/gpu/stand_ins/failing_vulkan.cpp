// Takes the Vulkan loader's name, and passes all calls on to it but one, which it answers as a
// driver does whose device is lost.

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <string_view>

namespace {

constexpr int32_t kDeviceLost = -4;

using Function = void (*)();
using Finder = Function (*)(void* owner, const char* name);

enum class Moment { kNever, kSubmitting, kWaiting };

std::atomic<Moment> planned;
std::atomic<Finder> find_in_device;

template <Moment kMoment, typename... Arguments>
struct Intercept {
  static inline std::atomic<Function> real;

  static int32_t call(Arguments... arguments) {
    Moment due = kMoment;
    return planned.compare_exchange_strong(due, Moment::kNever)
               ? kDeviceLost
               : reinterpret_cast<decltype(&call)>(real.load())(arguments...);
  }

  static Function in_front_of(Function function) {
    real = function;
    return reinterpret_cast<Function>(call);
  }
};

Function device_function(void* device, const char* name) {
  const Function found = find_in_device.load()(device, name);
  if (name == std::string_view("vkQueueSubmit")) {
    return Intercept<Moment::kSubmitting, void*, uint32_t, void*, uint64_t>::in_front_of(found);
  }
  if (name == std::string_view("vkWaitSemaphores")) {
    return Intercept<Moment::kWaiting, void*, void*, uint64_t>::in_front_of(found);
  }
  return found;
}

}  // namespace

extern "C" void lose_device(int moment) {
  planned = static_cast<Moment>(moment);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" Function vkGetInstanceProcAddr(void* instance, const char* name) {
  static const auto find =
      reinterpret_cast<Finder>(dlsym(dlopen(VULKAN_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  const Function found = find(instance, name);
  if (name != std::string_view("vkGetDeviceProcAddr")) {
    return found;
  }
  find_in_device = reinterpret_cast<Finder>(found);
  return reinterpret_cast<Function>(device_function);
}
