// A provider for tests. It runs any operator, by handing its partitions to sessions of Ferrule's
// own, and options.h says how it can be made to misbehave. It takes its name from its file, so a
// copy of the file is another provider.

#include <dlfcn.h>

#include <array>
#include <exception>
#include <new>
#include <string_view>

#include "executable.h"

namespace testing_provider {
namespace {

/// Turns what `body` throws into a failed call.
template <typename Body>
ferrule_code guarded(const ferrule_host& host, ferrule_call* call, Body body) noexcept {
  try {
    body();
    return FERRULE_OK;
  } catch (const ferrule::Error& error) {
    return host.fail(call, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return host.fail(call, FERRULE_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return host.fail(call, FERRULE_FAILED, error.what());
  }
}

/// As `guarded`, for work that needs the device.
template <typename Body>
ferrule_code on_device(ferrule_device& device, ferrule_call* call, Body body) noexcept {
  return guarded(device.host, call, [&] {
    if (device.is_lost) {
      throw ferrule::Error(FERRULE_DEVICE_LOST, "the device is gone");
    }
    body();
  });
}

ferrule_code open(const ferrule_host* host, ferrule_call* call, const char* const* keys,
                  const char* const* values, size_t option_count, ferrule_device_info* info,
                  ferrule_device** device) {
  return guarded(*host, call, [&] {
    Options options;
    for (size_t index = 0; index < option_count; ++index) {
      options.set(keys[index], values[index]);
    }
    *device = new ferrule_device(*host, std::move(options));
    (*device)->describe(*info);
  });
}

template <typename T>
ferrule_code release(T* object, ferrule_call* /*call*/) {
  delete object;
  return FERRULE_OK;
}

ferrule_code claim(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph) {
  return on_device(*device, call, [&] {
    count(Counter::kClaims);
    for (size_t index = 0; index < graph->node_count; ++index) {
      if (const char* reason = device->options.reason_to_decline(*graph->nodes[index])) {
        device->host.decline(call, index, reason);
      }
    }
  });
}

ferrule_code compile(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph,
                     ferrule_executable** executable) {
  return on_device(*device, call, [&] { *executable = new ferrule_executable(*device, *graph); });
}

ferrule_code bind(ferrule_executable* executable, ferrule_call* call,
                  const ferrule_graph_value* const* values, size_t value_count,
                  size_t* scratch_bytes, ferrule_instance** instance) {
  return on_device(executable->device, call, [&] {
    *scratch_bytes = ferrule_instance::kScratchBytes;
    *instance = new ferrule_instance(*executable, {values, value_count});
  });
}

ferrule_code run(ferrule_instance* instance, ferrule_call* call, const ferrule_launch* launch) {
  ferrule_device& device = instance->device;
  return on_device(device, call, [&] {
    if (count(Counter::kRuns) == device.options.lose_at_run) {
      device.is_lost = true;
      throw ferrule::Error(FERRULE_DEVICE_LOST, "the device was unplugged");
    }
    if (device.has_defect("one_thread") && device.opener != std::this_thread::get_id()) {
      throw ferrule::Error(FERRULE_FAILED, "this thread has no context");
    }
    device.enqueue(instance->prepare(*launch));
  });
}

ferrule_code capture(ferrule_instance* instance, ferrule_call* call, const ferrule_launch* launch,
                     ferrule_capture** capture) {
  ferrule_device& device = instance->device;
  return on_device(device, call, [&] {
    count(Counter::kCaptures);
    *capture =
        new ferrule_capture{device, instance->prepare(*launch, device.has_defect("stale_capture"))};
  });
}

ferrule_code replay(ferrule_capture* capture, ferrule_call* call) {
  return on_device(capture->device, call, [&] {
    count(Counter::kReplays);
    capture->device.enqueue(capture->work);
  });
}

ferrule_code allocate(ferrule_device* device, ferrule_call* call, size_t bytes, void** buffer) {
  return on_device(*device, call, [&] { *buffer = device->allocate(bytes); });
}

ferrule_code release_buffer(ferrule_device* device, ferrule_call* call, void* buffer) {
  return guarded(device->host, call, [&] { device->release(buffer); });
}

template <auto method, typename... Args>
ferrule_code forward(ferrule_device* device, ferrule_call* call, Args... args) {
  return on_device(*device, call, [&] { (device->*method)(args...); });
}

/// NAME, if this file is called libferrule_NAME.so.
std::array<char, 64> name_from_file() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&name_from_file), &library);
  std::string_view file = library.dli_fname;
  file.remove_prefix(file.rfind('/') + 1);
  file.remove_prefix(file.find('_') + 1);
  std::array<char, 64> name{};
  file.substr(0, file.rfind('.')).copy(name.data(), name.size() - 1);
  return name;
}

}  // namespace
}  // namespace testing_provider

const ferrule_provider* ferrule_provider_entry() {
  namespace own = testing_provider;
  static const auto kName = own::name_from_file();
  static const ferrule_provider kProvider = {
      .struct_size = sizeof(ferrule_provider),
      .version = FERRULE_PROVIDER_VERSION,
      .name = kName.data(),
      .description = "Runs any operator, and misbehaves on request",
      .open = own::open,
      .close = own::release<ferrule_device>,
      .claim = own::claim,
      .compile = own::compile,
      .release_executable = own::release<ferrule_executable>,
      .bind = own::bind,
      .release_instance = own::release<ferrule_instance>,
      .run = own::run,
      .allocate = own::allocate,
      .release_buffer = own::release_buffer,
      .upload = own::forward<&ferrule_device::upload>,
      .download = own::forward<&ferrule_device::download>,
      .copy = own::forward<&ferrule_device::copy>,
      .zero = own::forward<&ferrule_device::zero>,
      .wait = own::forward<&ferrule_device::wait>,
      .capture = own::capture,
      .replay = own::replay,
      .release_capture = own::release<ferrule_capture>,
  };
  return &kProvider;
}
