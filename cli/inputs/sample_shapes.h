#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/inputs/inputs.h"

namespace ferrule::cli {

/// One --shape: the shape of an input, or the size of a named dimension.
struct ShapeRequest {
  std::string name;
  std::vector<int64_t> sizes;
};

/// --shape, which takes "input_ids=1x128" or "batch=8".
Option shape_option(std::vector<ShapeRequest>& requests);

/// Chooses shapes for the inputs that no file gave. Dimensions with one name get one size, which
/// comes from a request, else from a file, else from what is usual for such a dimension.
class SampleShapes {
 public:
  SampleShapes(Inputs& inputs, const std::vector<ShapeRequest>& requests);

  std::vector<int64_t> shape_for(const ferrule_port& port);

 private:
  struct Known {
    ferrule_port port;
    std::vector<int64_t> shape;
  };

  void learn(const ferrule_port& port, std::span<const int64_t> shape);
  int64_t free_size(const ferrule_port& port, int64_t axis) const;

  std::vector<Known> known_;
  std::map<std::string, int64_t> dimensions_;
};

}  // namespace ferrule::cli
