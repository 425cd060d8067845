#include "offload/blocks.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "base/ascii.h"
#include "base/error.h"
#include "graph/copy.h"
#include "ops/registry.h"

namespace ferrule {
namespace {

/// The file's nodes that go by each name. A name may have none, and so be known but block nothing.
using NodesByName = std::unordered_map<std::string, std::vector<size_t>>;

std::optional<int64_t> position_from(std::string_view digits) {
  digits = trimmed(digits);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  int64_t position = INT64_MAX;  // It stays so if there are too many digits.
  std::from_chars(digits.data(), digits.data() + digits.size(), position);
  return position;
}

/// The first and last of "5", "0-3" or "9-". Nothing if the item is none of those.
std::optional<std::pair<int64_t, int64_t>> positions_from(std::string_view item, int64_t count) {
  const size_t dash = item.find('-');
  const std::optional<int64_t> first = position_from(item.substr(0, dash));
  const std::string_view rest = dash == std::string_view::npos ? item : item.substr(dash + 1);
  const std::optional<int64_t> last = trimmed(rest).empty() ? first : position_from(rest);
  if (!first || !last) {
    return std::nullopt;
  }
  require(*first <= *last, "block_nodes: the range \"{}\" is reversed", item);
  require(*last < count, "block_nodes: \"{}\" is past the end: the file has {} nodes, from 0", item,
          count);
  return std::pair(*first, trimmed(rest).empty() ? count - 1 : *last);
}

class Blocker {
 public:
  explicit Blocker(Model& model) : model_(model), reasons_(model.file_nodes.size()) {}

  void block_nodes(std::span<const std::string> items) {
    NodesByName by_name;
    std::vector<size_t> by_position(
        std::ranges::count(model_.file_nodes, FileNode::kMainGraph, &FileNode::holder));
    for (const FileNode& node : model_.file_nodes) {
      by_name[node.origin.name].push_back(node.origin.index);
      if (node.holder == FileNode::kMainGraph) {
        by_position[node.origin.position] = node.origin.index;
      }
    }
    for (const std::string& item : block_names_with_commas(items, by_name)) {
      if (const auto range = positions_from(item, std::ssize(by_position))) {
        block(std::span(by_position).subspan(range->first, range->second - range->first + 1),
              "block_nodes");
      } else {
        require(by_name.contains(item),
                "block_nodes: \"{}\" is neither a position, a range nor the name of a node", item);
        block(by_name[item], "block_nodes");
      }
    }
  }

  void block_ops(std::span<const std::string> items) {
    NodesByName by_op;
    const auto note = [&](std::string_view op) -> std::vector<size_t>& {
      return by_op[lower_case(op)];
    };
    const auto without_domain = [](std::string_view op) { return op.substr(op.rfind('.') + 1); };
    for (const OperatorSpec* spec : all_operators()) {
      note(spec->name);
      note(without_domain(spec->name));
    }
    note("Constant");
    const auto note_use = [&](std::string_view op, size_t index) {
      note(op).push_back(index);
      note(without_domain(op)).push_back(index);
    };
    for (const FileNode& node : model_.file_nodes) {
      note_use(node.origin.op, node.origin.index);
    }
    // These differ from the above inside functions.
    for_each_node([&](const Node& node) { note_use(node.op, node.origins.front().index); });
    for (const std::string& item : items) {
      require(by_op.contains(lower_case(item)), "block_ops: \"{}\" is not an operator", item);
      block(note(item), "block_ops");
    }
  }

  void block_tensors(std::span<const std::string> items) {
    NodesByName readers;
    for_each_graph(model_.graph, [&](const Graph& graph) {
      for (size_t id = 0; id < graph.value_count(); ++id) {
        readers[graph.value(id)->name];
      }
    });
    for_each_node([&](const Node& node) {
      // The host runs control flow anyway, and only some nodes of the bodies read the tensor.
      for (const Value* input : node.inputs()) {
        if (input != nullptr && node.bodies.empty()) {
          readers[input->name].push_back(node.origins.front().index);
        }
      }
    });
    for (const std::string& item : items) {
      require(readers.contains(item), "block_tensors: the model has no tensor \"{}\"", item);
      block(readers[item], "block_tensors");
    }
  }

  Reasons finish() {
    for (const FileNode& node : model_.file_nodes) {
      if (node.holder != FileNode::kMainGraph && reasons_[node.origin.index].empty()) {
        reasons_[node.origin.index] = reasons_[node.holder];
      }
    }
    return std::move(reasons_);
  }

 private:
  /// A list is split at commas, also those in a name. This blocks each name whose pieces follow one
  /// another in it, unless they all mean something alone, and returns the other items.
  std::vector<std::string> block_names_with_commas(std::span<const std::string> items,
                                                   const NodesByName& by_name) {
    const auto stands_alone = [&](std::string_view piece) {
      return by_name.contains(std::string(piece)) ||
             piece.find_first_not_of("0123456789- ") == std::string_view::npos;
    };
    std::vector<bool> is_piece(items.size());
    for (const auto& [name, nodes] : by_name) {
      if (name.find(',') == std::string::npos) {
        continue;
      }
      const std::vector<std::string> pieces = list_items(name);
      const auto found = std::search(items.begin(), items.end(), pieces.begin(), pieces.end());
      if (found != items.end() && !std::ranges::all_of(pieces, stands_alone)) {
        block(nodes, "block_nodes");
        std::fill_n(is_piece.begin() + (found - items.begin()), pieces.size(), true);
      }
    }
    std::vector<std::string> others;
    for (size_t index = 0; index < items.size(); ++index) {
      if (!is_piece[index]) {
        others.push_back(items[index]);
      }
    }
    return others;
  }

  void for_each_node(FunctionRef<void(const Node&)> visit) {
    for_each_graph(model_.graph,
                   [&](const Graph& graph) { std::ranges::for_each(graph.nodes(), visit); });
  }

  void block(std::span<const size_t> indices, const char* option) {
    for (const size_t index : indices) {
      if (reasons_[index].empty()) {
        reasons_[index] = text("blocked by {}", option);
      }
    }
  }

  Model& model_;
  Reasons reasons_;
};

}  // namespace

Reasons blocked_nodes(Model& model, const PlacementOptions& options) {
  Blocker blocker(model);
  if (!options.block_nodes.empty()) {
    blocker.block_nodes(options.block_nodes);
  }
  if (!options.block_ops.empty()) {
    blocker.block_ops(options.block_ops);
  }
  if (!options.block_tensors.empty()) {
    blocker.block_tensors(options.block_tensors);
  }
  return blocker.finish();
}

}  // namespace ferrule
