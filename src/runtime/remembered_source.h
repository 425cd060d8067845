#pragma once

#include <deque>
#include <string>
#include <vector>

#include "onnx/reader.h"

namespace ferrule {

/// A source that can be read again whatever its caller does since: it owns what was in memory, and
/// its paths are absolute.
class RememberedSource {
 public:
  explicit RememberedSource(const Source& source);
  RememberedSource(const RememberedSource&) = delete;
  RememberedSource& operator=(const RememberedSource&) = delete;

  /// Throws if its path is no longer that of a file.
  const Source& get() const;

  /// For errors.
  std::string subject() const;

 private:
  std::span<const std::byte> keep(std::span<const std::byte> bytes);

  std::deque<std::vector<std::byte>> kept_;
  Source source_;
};

}  // namespace ferrule
