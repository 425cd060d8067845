#include "provider/weight_store.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "base/format.h"
#include "device/device.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// Smaller weights are not worth a place in a slab, nor a look-up when they are unpacked.
constexpr size_t kSmallWeight = 16 << 10;
constexpr size_t kSlabBytes = 8 * kHugePage;

std::string key_of(const Tensor& weight, std::string_view form, Team& team) {
  return text("{} {} {}", content_hash({weight.raw(), weight.bytes()}, team), weight.shape(), form);
}

}  // namespace

std::string content_hash(std::span<const std::byte> bytes, Team& team) {
  constexpr size_t kPiece = 256 << 10;
  std::vector<XXH128_hash_t> pieces(ceil_div(bytes.size(), kPiece));
  team.for_each(std::ssize(pieces), [&](int64_t piece, int /*seat*/) {
    const std::span<const std::byte> rest = bytes.subspan(piece * kPiece);
    pieces[piece] = XXH3_128bits(rest.data(), std::min(rest.size(), kPiece));
  });
  const XXH128_hash_t hash = XXH3_128bits(pieces.data(), pieces.size() * sizeof(XXH128_hash_t));
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

Tensor WeightStore::share(const Tensor& weight, Team& team) {
  const bool fills_buffer = weight.buffer() && weight.buffer()->size() == weight.bytes();
  if (weight.bytes() < kSmallWeight || !fills_buffer) {
    return weight;
  }
  const auto stored = remember(key_of(weight, to_string(weight.element()), team), weight.buffer());
  return {weight.element(), weight.shape(), std::static_pointer_cast<Buffer>(stored)};
}

WeightStore::Block WeightStore::packed(const Tensor& weight, std::string_view form, size_t bytes,
                                       Team& team, FunctionRef<void(std::byte*)> pack) {
  std::string key = key_of(weight, text("packed {}", form), team);
  if (const std::shared_ptr<void> earlier = find(key)) {
    return std::static_pointer_cast<const std::byte>(earlier);
  }
  const std::shared_ptr<std::byte> block = allocate(bytes);
  pack(block.get());
  return std::static_pointer_cast<const std::byte>(remember(std::move(key), block));
}

std::shared_ptr<void> WeightStore::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = weights_.find(key);
  return found != weights_.end() ? found->second.lock() : nullptr;
}

std::shared_ptr<void> WeightStore::remember(std::string key, const std::shared_ptr<void>& weight) {
  const std::lock_guard lock(mutex_);
  if (weights_.size() >= next_sweep_) {
    std::erase_if(weights_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * weights_.size() + 64;
  }
  std::weak_ptr<void>& entry = weights_[std::move(key)];
  if (std::shared_ptr<void> earlier = entry.lock()) {
    return earlier;
  }
  entry = weight;
  return weight;
}

std::shared_ptr<std::byte> WeightStore::allocate(size_t bytes) {
  if (bytes < kSmallWeight || bytes > kSlabBytes / 4) {
    const auto memory = std::make_shared<Memory>(bytes);
    return {memory, memory->data()};
  }
  // The parts of a slab are counted and not the slab, whose rest takes no memory.
  struct Part {
    Charge charge;
    std::shared_ptr<Memory> slab;
  };
  const auto part = std::make_shared<Part>(Part{Charge(bytes)});
  const ChargeTo nobody(Payer{});
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Memory>& slab = part->slab;
  slab = slab_.lock();
  if (slab == nullptr || slab_used_ + bytes > kSlabBytes) {
    slab = std::make_shared<Memory>(kSlabBytes);
    slab_ = slab;
    slab_used_ = 0;
  }
  std::byte* start = slab->data() + slab_used_;
  slab_used_ += round_up(bytes, kAlignment);
  return {part, start};
}

}  // namespace ferrule
