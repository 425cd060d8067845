#include <algorithm>
#include <cstring>
#include <memory>

#include "provider/isolation/remote_device.h"

namespace ferrule::isolation {
namespace {

const RemoteBuffer& buffer_at(ferrule_place place) {
  return *static_cast<const RemoteBuffer*>(place.buffer);
}

/// For memory that is shared.
std::byte* mapped(ferrule_place place) {
  return buffer_at(place).memory.data() + place.offset;
}

ferrule_code allocate_buffer(ferrule_device* device, ferrule_call* call, size_t bytes,
                             void** result) {
  std::unique_ptr<RemoteBuffer> buffer;
  // The charge may have idle buffers released, so it comes before the talk with the helper.
  const ferrule_code charged = reported(remote(device).host, call, [&] {
    buffer = std::make_unique<RemoteBuffer>();
    if (remote(device).shares_memory) {
      const ChargeTo scratch(MemoryUse::kScratch);
      buffer->charge = Charge(bytes);
    }
  });
  if (charged != FERRULE_OK) {
    return charged;
  }
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    if (remote(device).shares_memory) {
      static_cast<SharedBlock&>(*buffer) = exchange.share(bytes);
    } else {
      buffer->address = exchange.ask(Operation::kAllocate, {bytes})[0];
    }
    *result = buffer.release();
  });
}

ferrule_code release_buffer(ferrule_device* device, ferrule_call* call, void* handle) {
  const std::unique_ptr<RemoteBuffer> buffer(static_cast<RemoteBuffer*>(handle));
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    exchange.ask(remote(device).shares_memory ? Operation::kUnshare : Operation::kReleaseBuffer,
                 {buffer->address});
  });
}

/// Moves bytes in or out of a provider's own buffer, through shared memory and piece by piece.
/// One of `from` and `to` is null.
void transfer(Exchange& exchange, ferrule_place place, const std::byte* from, std::byte* to,
              size_t bytes) {
  const SharedBlock& staging = exchange.staging();
  for (size_t done = 0; done < bytes; done += staging.memory.size()) {
    const size_t piece = std::min(bytes - done, staging.memory.size());
    const Words arguments = {buffer_at(place).address, place.offset + done, staging.address, piece};
    if (from != nullptr) {
      std::memcpy(staging.memory.data(), from + done, piece);
      exchange.ask(Operation::kUpload, arguments);
    } else {
      exchange.ask(Operation::kDownload, arguments);
      std::memcpy(to + done, staging.memory.data(), piece);
    }
  }
}

ferrule_code upload(ferrule_device* device, ferrule_call* call, ferrule_place to, const void* from,
                    size_t bytes) {
  if (remote(device).shares_memory) {
    std::memcpy(mapped(to), from, bytes);
    return FERRULE_OK;
  }
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    transfer(exchange, to, static_cast<const std::byte*>(from), nullptr, bytes);
  });
}

ferrule_code download(ferrule_device* device, ferrule_call* call, void* to, ferrule_place from,
                      size_t bytes) {
  if (remote(device).shares_memory) {
    std::memcpy(to, mapped(from), bytes);
    return FERRULE_OK;
  }
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    transfer(exchange, from, nullptr, static_cast<std::byte*>(to), bytes);
  });
}

ferrule_code copy_bytes(ferrule_device* device, ferrule_call* call, ferrule_place to,
                        ferrule_place from, size_t bytes) {
  if (remote(device).shares_memory) {
    std::memcpy(mapped(to), mapped(from), bytes);
    return FERRULE_OK;
  }
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    exchange.ask(Operation::kCopy,
                 {buffer_at(to).address, to.offset, buffer_at(from).address, from.offset, bytes});
  });
}

ferrule_code zero_bytes(ferrule_device* device, ferrule_call* call, ferrule_place to,
                        size_t bytes) {
  if (remote(device).shares_memory) {
    std::memset(mapped(to), 0, bytes);
    return FERRULE_OK;
  }
  return forwarded(remote(device), call, [&](Exchange& exchange) {
    exchange.ask(Operation::kZero, {buffer_at(to).address, to.offset, bytes});
  });
}

ferrule_code wait_for_queue(ferrule_device* device, ferrule_call* call) {
  if (remote(device).shares_memory) {
    return FERRULE_OK;
  }
  return forwarded(remote(device), call,
                   [&](Exchange& exchange) { exchange.ask(Operation::kWait); });
}

}  // namespace

void add_memory_functions(ferrule_provider& table) {
  table.allocate = allocate_buffer;
  table.release_buffer = release_buffer;
  table.upload = upload;
  table.download = download;
  table.copy = copy_bytes;
  table.zero = zero_bytes;
  table.wait = wait_for_queue;
}

}  // namespace ferrule::isolation
