#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "onnx/reader.h"
#include "onnx/wire.h"

namespace ferrule::onnx {

/// Finds the files that hold a model's tensors, and lets it reach no others.
class ExternalData {
 public:
  using Entries = std::vector<std::pair<std::string, std::string>>;

  explicit ExternalData(const Source& source);

  /// The `size` bytes that a tensor's `external_data` entries refer to. A file that cannot be used
  /// throws the first time, and after that gives nothing: it is one problem, not one per tensor.
  std::optional<Extent> find(const Entries& entries, size_t size);

  size_t open_count() const { return open_.size(); }

  /// Invalidates the extents found so far.
  void close_all() { open_.clear(); }

 private:
  std::unique_ptr<Contents> open(const std::string& location) const;
  std::string resolve(const std::string& location) const;

  const Source& source_;
  /// The real paths of the folders to look in, in order. A file must really be below one of them.
  std::vector<std::string> folders_;
  std::map<std::string, std::unique_ptr<Contents>> open_;
  std::set<std::string> unusable_;
};

}  // namespace ferrule::onnx
