#include "provider/isolation/proxy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "base/ascii.h"
#include "base/error.h"
#include "provider/isolation/remote_device.h"

namespace ferrule::isolation {
namespace {

// The options of the proxy's `open`. The others are the provider's.
constexpr std::string_view kLibraryKey = "isolate";
constexpr std::string_view kTimeoutKey = "isolate_timeout";

/// Room for compiling a large model for an NPU.
constexpr const char* kDefaultTimeout = "300";

/// From seconds to nanoseconds.
int64_t parse_timeout(std::string_view value) {
  constexpr double kLongest = 1e9;
  value = trimmed(value);
  double seconds = 0;
  const char* end = value.data() + value.size();
  const bool is_number = std::from_chars(value.data(), end, seconds).ptr == end;
  require(is_number && seconds > 0 && seconds <= kLongest,
          "{}: \"{}\" is not a number of seconds above 0 and up to {}", kTimeoutKey, value,
          kLongest);
  return static_cast<int64_t>(seconds * 1e9);
}

Word word_of(const void* pointer) {
  return reinterpret_cast<Word>(pointer);
}

template <typename Handle>
RemoteObject& remote_object(Handle* handle) {
  return *reinterpret_cast<RemoteObject*>(handle);
}

/// Asks for a new object, whose handle is the first result.
template <typename Handle>
Words make_object(RemoteDevice& device, Exchange& exchange, Operation operation, Handle** result,
                  FunctionRef<Words(Packer&)> pack) {
  auto object = std::make_unique<RemoteObject>(RemoteObject{device});
  const Words results = exchange.ask_packed(operation, pack);
  object->handle = results[0];
  *result = reinterpret_cast<Handle*>(object.release());
  return results;
}

template <typename Handle, Operation operation>
ferrule_code release_object(Handle* handle, ferrule_call* call) {
  const std::unique_ptr<RemoteObject> object(&remote_object(handle));
  return forwarded(object->device, call,
                   [&](Exchange& exchange) { exchange.ask(operation, {object->handle}); });
}

void load_provider(RemoteDevice& device, Exchange& exchange) {
  SharedBlock status = exchange.share(sizeof(std::atomic<int>));
  new (status.memory.data()) std::atomic<int>(kUnknownStatus);
  const Word address = status.address;
  device.helper.keep_status_block(std::move(status));
  device.capabilities = exchange.ask(Operation::kLoad, {address})[0];
  if (exchange.texts().size() != 2 || exchange.texts()[0].empty()) {
    exchange.reject("sent a malformed message");
  }
  device.provider.assign(std::move(exchange.texts()));
}

void open_provider(RemoteDevice& device, Exchange& exchange, const std::vector<const char*>& keys,
                   const std::vector<const char*>& values, ferrule_device_info& info) {
  const auto [flags, alignment, largest_buffer, onnx_form, unused] =
      exchange.ask_packed(Operation::kOpen, [&](Packer& packer) {
        return Words{word_of(packer.add_list(keys.data(), keys.size())),
                     word_of(packer.add_list(values.data(), values.size())), keys.size()};
      });
  if (exchange.texts().empty() || onnx_form > FERRULE_ONNX_WEIGHTS_AS_INPUTS ||
      (alignment != 0 && !std::has_single_bit(alignment))) {
    exchange.reject("described its device wrongly");
  }
  device.info.assign(std::move(exchange.texts()));
  device.shares_memory = (flags & FERRULE_DEVICE_USES_HOST_MEMORY) != 0;
  info.name = device.info.data()[0];
  info.fusions = device.info.data() + 1;
  // In the child of a fork, the proxy releases what the child holds, and leaves the helper alone.
  info.flags = (flags & FERRULE_DEVICE_NEEDS_STATIC_SHAPES) | FERRULE_DEVICE_MAY_BE_LOST |
               FERRULE_DEVICE_SURVIVES_FORK;
  info.alignment = alignment;
  info.largest_buffer = largest_buffer;
  info.onnx_form = static_cast<ferrule_onnx_form>(onnx_form);
}

ferrule_code open_device(const ferrule_host* host, ferrule_call* call, const char* const* keys,
                         const char* const* values, size_t count, ferrule_device_info* info,
                         ferrule_device** result) {
  return reported(*host, call, [&] {
    std::map<std::string_view, const char*> own;
    std::vector<const char*> other_keys;
    std::vector<const char*> other_values;
    for (size_t index = 0; index < count; ++index) {
      if (keys[index] == kLibraryKey || keys[index] == kTimeoutKey) {
        own[keys[index]] = values[index];
      } else {
        other_keys.push_back(keys[index]);
        other_values.push_back(values[index]);
      }
    }
    auto device = std::make_unique<RemoteDevice>(*host, own.at(kLibraryKey),
                                                 parse_timeout(own.at(kTimeoutKey)));
    Exchange exchange(device->helper, *call);
    load_provider(*device, exchange);
    open_provider(*device, exchange, other_keys, other_values, *info);
    *result = reinterpret_cast<ferrule_device*>(device.release());
  });
}

ferrule_code close_device(ferrule_device* handle, ferrule_call* call) {
  const std::unique_ptr<RemoteDevice> device(&remote(handle));
  return forwarded(*device, call, [](Exchange& exchange) { exchange.ask(Operation::kClose); });
}

const char* const* list_devices(ferrule_device* handle) {
  RemoteDevice& device = remote(handle);
  const std::lock_guard lock(device.listing);
  if (device.devices.empty()) {
    Team alone;
    ferrule_call call{alone};
    const ferrule_code code = forwarded(device, &call, [&](Exchange& exchange) {
      exchange.ask(Operation::kListDevices);
      device.devices.assign(std::move(exchange.texts()));
    });
    if (code != FERRULE_OK) {
      device.host.write_log(device.host.log, FERRULE_LOG_ERROR, call.failure.c_str());
    }
  }
  return device.devices.data();
}

ferrule_code claim_nodes(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph) {
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    exchange.ask_packed(Operation::kClaim,
                        [&](Packer& packer) { return Words{word_of(packer.add(graph))}; });
  });
}

ferrule_code compile_graph(ferrule_device* device, ferrule_call* call, const ferrule_graph* graph,
                           ferrule_executable** result) {
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    make_object(remote(device), exchange, Operation::kCompile, result,
                [&](Packer& packer) { return Words{word_of(packer.add(graph))}; });
  });
}

ferrule_code bind_sizes(ferrule_executable* handle, ferrule_call* call,
                        const ferrule_graph_value* const* values, size_t count,
                        size_t* scratch_bytes, ferrule_instance** result) {
  const RemoteObject& executable = remote_object(handle);
  return forwarded(executable.device, call, [&](Exchange& exchange) {
    const auto pack = [&](Packer& packer) {
      return Words{executable.handle, word_of(packer.add_list(values, count)), count};
    };
    *scratch_bytes = make_object(executable.device, exchange, Operation::kBind, result, pack)[1];
  });
}

ferrule_place in_helper(ferrule_place place) {
  const auto* buffer = static_cast<const RemoteBuffer*>(place.buffer);
  return {buffer != nullptr ? std::bit_cast<void*>(buffer->address) : nullptr, place.offset};
}

Words pack_launch(Packer& packer, const RemoteObject& instance, const ferrule_launch& launch) {
  const auto add_places = [&](const ferrule_place* places, size_t count) {
    auto* list = packer.reserve<ferrule_place>(count);
    for (size_t index = 0; index < count; ++index) {
      packer.write(list + index, in_helper(places[index]));
    }
    return list;
  };
  ferrule_launch copy = launch;
  copy.inputs = add_places(launch.inputs, launch.input_count);
  copy.outputs = add_places(launch.outputs, launch.output_count);
  copy.scratch = in_helper(launch.scratch);
  return {instance.handle, word_of(packer.add_array(&copy, 1))};
}

ferrule_code run_instance(ferrule_instance* handle, ferrule_call* call,
                          const ferrule_launch* launch) {
  const RemoteObject& instance = remote_object(handle);
  return forwarded(instance.device, call, [&](Exchange& exchange) {
    exchange.ask_packed(Operation::kRun,
                        [&](Packer& packer) { return pack_launch(packer, instance, *launch); });
  });
}

ferrule_code capture_run(ferrule_instance* handle, ferrule_call* call, const ferrule_launch* launch,
                         ferrule_capture** result) {
  const RemoteObject& instance = remote_object(handle);
  return forwarded(instance.device, call, [&](Exchange& exchange) {
    make_object(instance.device, exchange, Operation::kCapture, result,
                [&](Packer& packer) { return pack_launch(packer, instance, *launch); });
  });
}

ferrule_code replay_run(ferrule_capture* handle, ferrule_call* call) {
  const RemoteObject& capture = remote_object(handle);
  return forwarded(capture.device, call,
                   [&](Exchange& exchange) { exchange.ask(Operation::kReplay, {capture.handle}); });
}

}  // namespace

bool prepare_options(std::map<std::string, std::string>& options, const std::string& library) {
  bool isolates = false;
  std::optional<std::string> timeout;
  std::erase_if(options, [&](const auto& option) {
    const std::string key = lower_case(option.first);
    if (key == kLibraryKey) {
      isolates = parse_switch(key, option.second);
    } else if (key == kTimeoutKey) {
      timeout = option.second;
    }
    return key == kLibraryKey || key == kTimeoutKey;
  });
  require(isolates || !timeout, "{} has no effect without {}", kTimeoutKey, kLibraryKey);
  if (isolates) {
    options.emplace(kLibraryKey, library);
    options.emplace(kTimeoutKey, timeout.value_or(kDefaultTimeout));
  }
  return isolates;
}

ferrule_provider proxy_table(const char* name) {
  return {.struct_size = sizeof(ferrule_provider),
          .version = FERRULE_PROVIDER_VERSION,
          .name = name,
          .open = open_device,
          .close = close_device,
          .claim = claim_nodes,
          .compile = compile_graph,
          .release_executable = release_object<ferrule_executable, Operation::kReleaseExecutable>,
          .bind = bind_sizes,
          .release_instance = release_object<ferrule_instance, Operation::kReleaseInstance>,
          .run = run_instance};
}

bool is_proxy(const ferrule_provider& table) {
  return table.open == open_device;
}

ferrule_provider table_of(ferrule_device* handle) {
  const RemoteDevice& device = remote(handle);
  ferrule_provider table = proxy_table(device.provider.data()[0]);
  table.description = device.provider.data()[1];
  if (device.shares_memory || (device.capabilities & kHasMemory) != 0) {
    add_memory_functions(table);
  }
  if (!device.shares_memory && (device.capabilities & kCaptures) != 0) {
    table.capture = capture_run;
    table.replay = replay_run;
    table.release_capture = release_object<ferrule_capture, Operation::kReleaseCapture>;
  }
  if ((device.capabilities & kListsDevices) != 0) {
    table.list_devices = list_devices;
  }
  return table;
}

}  // namespace ferrule::isolation
