#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/fork.h"
#include "base/memory.h"
#include "base/team.h"
#include "graph/tensor.h"
#include "support/function_ref.h"

namespace ferrule {

/// 128 bits, in hexadecimal.
std::string content_hash(std::span<const std::byte> bytes, Team& team);

/// The weights of an environment's sessions, keyed by content and form, so that sessions of one
/// model share them. It keeps nothing alive: a weight goes when the last session that uses it does.
class WeightStore {
 public:
  using Block = std::shared_ptr<const std::byte>;

  /// A tensor equal to `weight`, in the memory of an earlier one if there is such.
  Tensor share(const Tensor& weight, Team& team);

  /// `bytes` of memory that `pack` has filled from `weight`, now or for an earlier caller. `form`
  /// must tell apart all the ways in which equal bytes are packed.
  Block packed(const Tensor& weight, std::string_view form, size_t bytes, Team& team,
               FunctionRef<void(std::byte*)> pack);

 private:
  std::shared_ptr<void> find(const std::string& key);
  /// Returns `weight`, or the equal one that another load has stored meanwhile.
  std::shared_ptr<void> remember(std::string key, const std::shared_ptr<void>& weight);
  std::shared_ptr<std::byte> allocate(size_t bytes);

  Mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<void>> weights_;
  size_t next_sweep_ = 0;
  std::weak_ptr<Memory> slab_;  // Weights under a huge page share one, to spare the TLB.
  size_t slab_used_ = 0;
};

}  // namespace ferrule
