#include "transfers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "support/integers.h"

namespace ferrule::gpu::webgpu {
namespace {

constexpr size_t kWord = 4;
constexpr size_t kPiece = size_t{4} << 20;

bool is_whole_words(Range range) {
  return range.offset % kWord == 0 && range.bytes % kWord == 0;
}

}  // namespace

DeviceBuffer::DeviceBuffer(Context& context, size_t bytes, WGPUBufferUsage usage)
    : context_(context), bytes_(bytes) {
  const WGPUBufferDescriptor descriptor{.usage = usage | WGPUBufferUsage_CopyDst,
                                        .size = static_cast<uint64_t>(round_up(bytes, kWord))};
  handle_.reset(wgpuDeviceCreateBuffer(context.device(), &descriptor));
  context.check();
}

Transfers::Transfers(Context& context)
    : context_(context),
      readback_(context, kPiece, WGPUBufferUsage_MapRead),
      relay_(context, kPiece, WGPUBufferUsage_CopySrc) {}

void Transfers::upload(Range to, const void* from) {
  const auto* source = static_cast<const std::byte*>(from);
  const DeviceBuffer& buffer = buffer_of(to);
  for (size_t offset = to.offset, end = offset + to.bytes; offset < end;) {
    const size_t skipped = offset % kWord;
    size_t bytes = (end - offset) / kWord * kWord;
    if (skipped == 0 && bytes > 0) {
      context_.write(buffer.get(), offset, source, bytes);
    } else {
      bytes = std::min(kWord - skipped, end - offset);
      std::array<std::byte, kWord> word{};
      if (skipped > 0 || end < buffer.bytes()) {
        download(word.data(), {to.buffer, offset - skipped, kWord});
      }
      std::memcpy(&word[skipped], source, bytes);
      context_.write(buffer.get(), offset - skipped, word.data(), kWord);
    }
    source += bytes;
    offset += bytes;
  }
}

void Transfers::download(void* to, Range from) {
  for (size_t done = 0; done < from.bytes;) {
    const size_t skipped = (from.offset + done) % kWord;
    const size_t bytes = std::min(from.bytes - done, kPiece - skipped);
    const size_t words = round_up(skipped + bytes, kWord);
    wgpuCommandEncoderCopyBufferToBuffer(context_.encoder(), buffer_of(from).get(),
                                         from.offset + done - skipped, readback_.get(), 0, words);
    context_.flush();
    // If waiting fails, the callback comes later, so it has a share in its result.
    const auto status = std::make_shared<WGPUMapAsyncStatus>();
    const auto on_mapped = [](WGPUMapAsyncStatus result, WGPUStringView, void* share, void*) {
      const std::unique_ptr<std::shared_ptr<WGPUMapAsyncStatus>> owner(
          static_cast<std::shared_ptr<WGPUMapAsyncStatus>*>(share));
      **owner = result;
    };
    wgpuBufferMapAsync(readback_.get(), WGPUMapMode_Read, 0, words,
                       {.mode = WGPUCallbackMode_AllowSpontaneous,
                        .callback = on_mapped,
                        .userdata1 = new std::shared_ptr<WGPUMapAsyncStatus>(status)});
    context_.finish();
    if (*status != WGPUMapAsyncStatus_Success) {
      throw Failure(FERRULE_DEVICE_LOST, "its memory cannot be read");
    }
    const void* mapped = wgpuBufferGetConstMappedRange(readback_.get(), 0, words);
    std::memcpy(static_cast<std::byte*>(to) + done, static_cast<const std::byte*>(mapped) + skipped,
                bytes);
    wgpuBufferUnmap(readback_.get());
    done += bytes;
  }
}

void Transfers::copy(Range to, Range from) {
  WGPUBuffer source = buffer_of(from).get();
  WGPUBuffer target = buffer_of(to).get();
  if (!is_whole_words(to) || !is_whole_words(from)) {
    std::vector<std::byte> bytes(from.bytes);
    download(bytes.data(), from);
    upload(to, bytes.data());
  } else if (source != target) {
    wgpuCommandEncoderCopyBufferToBuffer(context_.encoder(), source, from.offset, target, to.offset,
                                         to.bytes);
  } else {
    for (size_t done = 0; done < to.bytes; done += kPiece) {
      const size_t bytes = std::min(to.bytes - done, kPiece);
      WGPUCommandEncoder encoder = context_.encoder();
      wgpuCommandEncoderCopyBufferToBuffer(encoder, source, from.offset + done, relay_.get(), 0,
                                           bytes);
      wgpuCommandEncoderCopyBufferToBuffer(encoder, relay_.get(), 0, target, to.offset + done,
                                           bytes);
    }
  }
}

void Transfers::zero(Range to) {
  if (is_whole_words(to)) {
    wgpuCommandEncoderClearBuffer(context_.encoder(), buffer_of(to).get(), to.offset, to.bytes);
  } else {
    upload(to, std::vector<std::byte>(to.bytes).data());
  }
}

}  // namespace ferrule::gpu::webgpu
