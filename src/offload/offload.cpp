#include "offload/offload.h"

#include <algorithm>

namespace ferrule {

std::vector<size_t> file_indices(std::span<const Node* const> nodes) {
  std::vector<size_t> indices;
  for (const Node* node : nodes) {
    for (const Origin& origin : node->origins) {
      indices.push_back(origin.index);
    }
  }
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

}  // namespace ferrule
