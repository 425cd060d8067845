// A provider that passes each call on to another, unless it is told to go wrong. Its options are:
//
//   inner   The other's library, which gets the remaining options.
//   plan    A file that is read at each call: "STEP HOW", where STEP is a function's name or the
//           number of a call, from 1, and HOW is one of those in `misbehave`.
//   ledger  A file that gets "PID call STEP" for each call, and "PID + KIND ID" or "PID - KIND ID"
//           for each object that is made or released.
//
// Like a vendor's runtime it makes static objects late, and cannot be called once they are gone.

#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "ferrule/provider.h"

struct ferrule_device {
  const ferrule_host* host;
  std::map<std::string, std::string> options;
  ferrule_provider inner{};
  ferrule_device* handle = nullptr;
  std::atomic<int> calls = 0;
};

namespace {

using namespace std::chrono_literals;

std::atomic<int> calls_in_progress = 0;
std::atomic<bool> statics_are_gone = false;

void insist(bool condition, const char* complaint) {
  if (!condition) {
    std::fputs(complaint, stderr);
    std::abort();
  }
}

struct LateStatic {
  ~LateStatic() {
    statics_are_gone = true;
    std::this_thread::sleep_for(20ms);  // Long enough for any thread that could to come in.
    insist(calls_in_progress == 0, "a static object was destroyed during a call\n");
  }
};

void record(const ferrule_device& device, const std::string& entry) {
  if (const auto ledger = device.options.find("ledger"); ledger != device.options.end()) {
    std::ofstream(ledger->second, std::ios::app) << std::to_string(getpid()) + " " + entry + "\n";
  }
}

void record(const ferrule_device& device, const char* event, const void* object) {
  record(device, event + (" " + std::to_string(reinterpret_cast<uintptr_t>(object))));
}

std::string planned_fault(const ferrule_device& device, std::string_view step, int number) {
  std::string when;
  std::string how;
  if (const auto plan = device.options.find("plan"); plan != device.options.end()) {
    std::ifstream(plan->second) >> when >> how;
  }
  return when == step || when == std::to_string(number) ? how : "";
}

/// Sends `size` equal bytes down each socket of the process.
void babble(size_t size, char byte) {
  const std::string noise(size, byte);
  for (int descriptor = 3; descriptor < 64; ++descriptor) {
    send(descriptor, noise.data(), noise.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
}

[[noreturn]] void hang() {
  while (true) {
    pause();
  }
}

ferrule_code misbehave(ferrule_device& device, ferrule_call* call, const char* step) {
  const ferrule_host& host = *device.host;
  const int number = ++device.calls;
  const std::string how = planned_fault(device, step, number);
  record(device, std::string("call ") + step);
  if (how == "fail" || how == "lose") {
    return host.fail(call, how == "fail" ? FERRULE_FAILED : FERRULE_DEVICE_LOST,
                     (std::string("planted in ") + step).c_str());
  }
  if (how == "odd_code") {
    return static_cast<ferrule_code>(15);
  }
  if (how == "crash") {
    raise(SIGSEGV);
  } else if (how == "abort") {
    std::abort();
  } else if (how == "exit") {
    --calls_in_progress;
    std::exit(3);
  } else if (how == "hang") {
    hang();
  } else if (how == "hang_up") {
    for (int descriptor = 4; descriptor < 64; ++descriptor) {  // Without 3, a helper would exit.
      shutdown(descriptor, SHUT_RDWR);
    }
    hang();
  } else if (how == "babble_short" || how == "babble_long" || how == "babble_zeros") {
    babble(how == "babble_short" ? 3 : 50'000, how == "babble_zeros" ? '\0' : '\x7f');
  } else if (how == "log" || how == "log_aside") {
    if (how == "log") {
      host.write_log(host.log, FERRULE_LOG_WARNING, "from the call");
    }
    std::thread([&] { host.write_log(host.log, FERRULE_LOG_ERROR, "from aside"); }).join();
  }
  while (how == "chatter") {
    host.write_log(host.log, FERRULE_LOG_DEBUG, "still here");
  }
  while (how == "linger" && planned_fault(device, step, number) == how) {
    if (host.cancelled(call)) {
      return host.fail(call, FERRULE_CANCELLED, "the caller gave up");
    }
    std::this_thread::sleep_for(2ms);
  }
  return FERRULE_OK;
}

/// One call. A release happens even if it is to fail.
template <typename Body>
ferrule_code step(ferrule_device& device, ferrule_call* call, const char* name, Body body) {
  ++calls_in_progress;
  insist(!statics_are_gone, "the provider was called after its static objects were destroyed\n");
  const bool releases =
      std::string_view(name).starts_with("release") || name == std::string("close");
  ferrule_code code = misbehave(device, call, name);
  if (code == FERRULE_OK || releases) {
    const ferrule_code own = body();
    code = code == FERRULE_OK ? own : code;
  }
  --calls_in_progress;
  return code;
}

/// An executable or an instance of the inner provider.
template <typename T>
struct Wrapped {
  ferrule_device& device;
  T* handle = nullptr;
};

template <typename T>
Wrapped<T>& unwrap(T* object) {
  return *reinterpret_cast<Wrapped<T>*>(object);
}

template <typename T, typename Make>
ferrule_code make(ferrule_device& device, const char* event, T** result, Make body) {
  auto wrapped = std::make_unique<Wrapped<T>>(Wrapped<T>{device});
  const ferrule_code code = body(&wrapped->handle);
  if (code == FERRULE_OK) {
    *result = reinterpret_cast<T*>(wrapped.release());
    record(device, event, *result);
  }
  return code;
}

template <typename T>
ferrule_code release(T* object, ferrule_call* call, const std::string& kind,
                     ferrule_code (*function)(T*, ferrule_call*)) {
  const std::unique_ptr<Wrapped<T>> wrapped(&unwrap(object));
  record(wrapped->device, ("- " + kind).c_str(), object);
  return step(wrapped->device, call, ("release_" + kind).c_str(),
              [&] { return function(wrapped->handle, call); });
}

ferrule_code open_device(const ferrule_host* host, ferrule_call* call, const char* const* keys,
                         const char* const* values, size_t count, ferrule_device_info* info,
                         ferrule_device** result) {
  auto device = std::make_unique<ferrule_device>();
  device->host = host;
  std::vector<const char*> other_keys;
  std::vector<const char*> other_values;
  for (size_t index = 0; index < count; ++index) {
    const std::string_view key = keys[index];
    if (key == "inner" || key == "plan" || key == "ledger") {
      device->options.emplace(key, values[index]);
    } else {
      other_keys.push_back(keys[index]);
      other_values.push_back(values[index]);
    }
  }
  void* library = dlopen(device->options["inner"].c_str(), RTLD_NOW | RTLD_NODELETE);
  insist(library != nullptr, "the inner provider did not load\n");
  using Entry = decltype(&ferrule_provider_entry);
  device->inner = *reinterpret_cast<Entry>(dlsym(library, "ferrule_provider_entry"))();
  const ferrule_code code = step(*device, call, "open", [&] {
    static const LateStatic kMade;
    return device->inner.open(host, call, other_keys.data(), other_values.data(), other_keys.size(),
                              info, &device->handle);
  });
  if (code == FERRULE_OK) {
    info->flags |= FERRULE_DEVICE_MAY_BE_LOST;
    record(*device, "+ device", device.get());
    *result = device.release();
  }
  return code;
}

ferrule_code close_device(ferrule_device* handle, ferrule_call* call) {
  const std::unique_ptr<ferrule_device> device(handle);
  record(*device, "- device", handle);
  return step(*device, call, "close", [&] { return device->inner.close(device->handle, call); });
}

ferrule_code claim(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph) {
  return step(*device, call, "claim",
              [&] { return device->inner.claim(device->handle, call, graph); });
}

ferrule_code compile(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph,
                     ferrule_executable** result) {
  return step(*device, call, "compile", [&] {
    static const LateStatic kMade;
    return make(*device, "+ executable", result, [&](ferrule_executable** made) {
      return device->inner.compile(device->handle, call, graph, made);
    });
  });
}

ferrule_code bind_sizes(ferrule_executable* executable, ferrule_call* call,
                        const ferrule_graph_value* const* values, size_t count, size_t* scratch,
                        ferrule_instance** result) {
  ferrule_device& device = unwrap(executable).device;
  return step(device, call, "bind", [&] {
    return make(device, "+ instance", result, [&](ferrule_instance** made) {
      return device.inner.bind(unwrap(executable).handle, call, values, count, scratch, made);
    });
  });
}

ferrule_code run(ferrule_instance* instance, ferrule_call* call, const ferrule_launch* launch) {
  ferrule_device& device = unwrap(instance).device;
  static const LateStatic kMade;
  return step(device, call, "run",
              [&] { return device.inner.run(unwrap(instance).handle, call, launch); });
}

ferrule_code allocate(ferrule_device* device, ferrule_call* call, size_t bytes, void** buffer) {
  return step(*device, call, "allocate", [&] {
    const ferrule_code code = device->inner.allocate(device->handle, call, bytes, buffer);
    if (code == FERRULE_OK) {
      record(*device, "+ buffer", *buffer);
    }
    return code;
  });
}

ferrule_code release_buffer(ferrule_device* device, ferrule_call* call, void* buffer) {
  record(*device, "- buffer", buffer);
  return step(*device, call, "release_buffer",
              [&] { return device->inner.release_buffer(device->handle, call, buffer); });
}

constexpr std::array kMemorySteps = {"upload", "download", "copy", "zero", "wait"};

template <size_t name, auto function, typename... Args>
ferrule_code on_memory(ferrule_device* device, ferrule_call* call, Args... args) {
  return step(*device, call, kMemorySteps[name],
              [&] { return (device->inner.*function)(device->handle, call, args...); });
}

constexpr ferrule_provider kProvider = {
    .struct_size = sizeof(ferrule_provider),
    .version = FERRULE_PROVIDER_VERSION,
    .name = "faulty",
    .description = "Goes wrong on request",
    .open = open_device,
    .close = close_device,
    .claim = claim,
    .compile = compile,
    .release_executable =
        [](ferrule_executable* object, ferrule_call* call) {
          return release(object, call, "executable",
                         unwrap(object).device.inner.release_executable);
        },
    .bind = bind_sizes,
    .release_instance =
        [](ferrule_instance* object, ferrule_call* call) {
          return release(object, call, "instance", unwrap(object).device.inner.release_instance);
        },
    .run = run,
    .allocate = allocate,
    .release_buffer = release_buffer,
    .upload = on_memory<0, &ferrule_provider::upload>,
    .download = on_memory<1, &ferrule_provider::download>,
    .copy = on_memory<2, &ferrule_provider::copy>,
    .zero = on_memory<3, &ferrule_provider::zero>,
    .wait = on_memory<4, &ferrule_provider::wait>,
};

}  // namespace

const ferrule_provider* ferrule_provider_entry() {
  return &kProvider;
}
