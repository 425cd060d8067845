#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace ferrule {

/// Numbered as `ferrule_kind`.
enum class Kind : uint8_t { kNone, kTensor, kSequence, kMap };

/// "a tensor", "a sequence" and so on.
std::string to_string(Kind kind);

/// What flows along an edge of a running graph. Copies share their contents. An optional that
/// holds something is that thing, and one that holds nothing is the default datum.
class Datum {
 public:
  Datum() = default;
  Datum(Tensor tensor) : kind_(Kind::kTensor), tensor_(std::move(tensor)) {}

  static Datum sequence(std::vector<Datum> items);

  /// The two tensors have rank 1 and equal length.
  static Datum map(Tensor keys, Tensor values);

  Kind kind() const { return kind_; }

  /// Throws unless this is a tensor.
  const Tensor& tensor() const {
    require_kind(Kind::kTensor);
    return tensor_;
  }
  Tensor& tensor() {
    require_kind(Kind::kTensor);
    return tensor_;
  }

  /// The items of a sequence, or the keys and the values of a map. Otherwise empty.
  std::span<const Datum> items() const { return items_ ? *items_ : std::span<const Datum>(); }

  /// Whether nothing else refers to its memory. The maps of one sequence may share theirs.
  bool is_sole_owner() const;

  /// A copy that shares no memory with this.
  Datum clone() const;

  void require_kind(Kind kind) const {
    if (kind_ != kind) [[unlikely]] {
      fail_kind(kind);
    }
  }

 private:
  Datum(Kind kind, std::vector<Datum> items);

  [[noreturn]] void fail_kind(Kind expected) const;

  Kind kind_ = Kind::kNone;
  Tensor tensor_;
  std::shared_ptr<const std::vector<Datum>> items_;
};

}  // namespace ferrule
