#include "generate/model/signature.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "ops/elementwise/convert.h"

namespace ferrule {
namespace {

using Role = DecoderSignature::Role;

std::string port_name(const DecoderConfig& config, const std::string& role) {
  const auto found = config.port_names.find(role);
  return found != config.port_names.end() ? found->second : role;
}

std::optional<Role> role_by_name(const std::string& name, const DecoderConfig& config) {
  static constexpr auto kRoles = std::to_array<std::pair<const char*, Role>>({
      {"input_ids", Role::kTokens},
      {"attention_mask", Role::kMask},
      {"position_ids", Role::kPositions},
      {"cache_position", Role::kCachePosition},
      {"use_cache_branch", Role::kUseCache},
      {"num_logits_to_keep", Role::kLogitsToKeep},
      {"logits_to_keep", Role::kLogitsToKeep},
      {"encoder_hidden_states", Role::kSource},
      {"encoder_attention_mask", Role::kSourceMask},
  });
  for (const auto& [usual, role] : kRoles) {
    if (name == port_name(config, usual)) {
      return role;
    }
  }
  return std::nullopt;
}

/// `name` in the pattern `to`, if it fits the pattern `from`. In both, "%d" stands for any text.
std::optional<std::string> renamed(std::string_view name, std::string_view from, std::string to) {
  const size_t hole = from.find("%d");
  const size_t target = to.find("%d");
  if (hole == std::string_view::npos || target == std::string::npos ||
      name.size() + 2 <= from.size() || !name.starts_with(from.substr(0, hole)) ||
      !name.ends_with(from.substr(hole + 2))) {
    return std::nullopt;
  }
  return to.replace(target, 2, name.substr(hole, name.size() + 2 - from.size()));
}

/// The name of the output that continues an input, if that is a past.
std::optional<std::string> present_name(const std::string& name, const DecoderConfig& config) {
  for (const char* kind : {"_key_names", "_value_names", "_names"}) {
    if (auto present = renamed(name, port_name(config, text("past{}", kind)),
                               port_name(config, text("present{}", kind)))) {
      return present;
    }
  }
  return renamed(name, "past_key_values%d", "present%d");
}

/// The name of the output that makes an input, if that is the keys or the values of a source.
std::optional<std::string> source_cache_name(const std::string& name, const DecoderConfig& config) {
  for (const char* kind : {"_key_names", "_value_names"}) {
    if (auto made = renamed(name, port_name(config, text("cross_past{}", kind)),
                            port_name(config, text("cross_present{}", kind)))) {
      return made;
    }
  }
  const std::optional<std::string> present = present_name(name, config);
  return present && is_source_cache(*present) ? present : std::nullopt;
}

DecoderSignature::Cache describe_cache(const Port& port, const DecoderConfig& config, bool grows) {
  const std::vector<Port::Dimension> declared =
      port.dimensions.value_or(std::vector<Port::Dimension>(4));
  const auto mentions = [&](size_t axis, std::string_view word) {
    return declared[axis].name.find(word) != std::string::npos;
  };
  const size_t rank = declared.size();
  DecoderSignature::Cache cache{.sequence_axis = rank - 2};
  for (size_t axis = 1; axis < rank; ++axis) {
    cache.sequence_axis = mentions(axis, "seq") ? axis : cache.sequence_axis;
  }
  if (rank < 3 || (grows && declared[cache.sequence_axis].size >= 0)) {
    refuse("input \"{}\" has no axis of any length. Export the model with a cache that can grow",
           port.name);
  }
  // Old exports of Bloom fold the heads into the batch.
  cache.empty.push_back(mentions(0, "heads") ? config.heads : 1);
  for (size_t axis = 1; axis < rank; ++axis) {
    const int64_t configured = axis == 1 && rank > 3 ? config.cache_heads : config.head_size;
    const int64_t size = declared[axis].size >= 0 ? declared[axis].size : configured;
    if (size == 0 && axis != cache.sequence_axis) {
      fail(ErrorCode::kInvalidFile, "neither the graph nor its settings give axis {} of \"{}\"",
           axis, port.name);
    }
    cache.empty.push_back(axis == cache.sequence_axis ? 0 : size);
  }
  return cache;
}

}  // namespace

bool is_source_cache(std::string_view output) {
  return output.find(".encoder.") != std::string_view::npos;
}

size_t find_decoder_output(const Model& model, const std::string& name) {
  const auto found = std::ranges::find(model.outputs, name, &Port::name);
  if (found == model.outputs.end()) {
    refuse("it has no output \"{}\". Export it for a task that ends in -with-past", name);
  }
  return found - model.outputs.begin();
}

DecoderSignature::DecoderSignature(const Model& model, const DecoderConfig& config)
    : logits(find_decoder_output(model, port_name(config, "logits"))) {
  for (const Port& port : model.inputs) {
    const std::optional<std::string> present = present_name(port.name, config);
    if (const std::optional<Role> role = role_by_name(port.name, config)) {
      roles.push_back(*role);
    } else if (const std::optional<std::string> made = source_cache_name(port.name, config)) {
      source_caches.push_back({roles.size(), *made, describe_cache(port, config, false).empty});
      roles.push_back(Role::kSourceCache);
    } else if (present) {
      Cache& cache = caches.emplace_back(describe_cache(port, config, true));
      cache.input = roles.size();
      cache.output = find_decoder_output(model, *present);
      roles.push_back(Role::kPast);
    } else if (port.default_value) {
      roles.push_back(Role::kOptional);
    } else {
      refuse("it has an input \"{}\", which no decoder that Ferrule knows takes", port.name);
    }
  }
  if (!config.settings.has_encoder &&
      (has(Role::kSource) || has(Role::kSourceMask) || has(Role::kSourceCache))) {
    refuse("it reads an encoder's output, but its config.json lacks is_encoder_decoder");
  }
  if (!has(Role::kTokens)) {
    refuse("it has no input \"{}\"", port_name(config, "input_ids"));
  }
}

bool DecoderSignature::has(Role role) const {
  return std::ranges::count(roles, role) > 0;
}

Tensor describe_chunk(Role role, const Port& port, int64_t rows, int64_t past, int64_t width) {
  if (role == Role::kOptional) {
    return port.default_value;
  }
  const bool is_switch = role == Role::kUseCache || role == Role::kLogitsToKeep;
  const Shape shape = is_switch ? Shape(port.dimensions ? port.dimensions->size() : 0, 1)
                      : role == Role::kCachePosition
                          ? Shape{width}
                          : Shape{rows, role == Role::kMask ? past + width : width};
  const Tensor numbers(ElementType::kInt64, shape);
  const std::span<int64_t> elements = numbers.elements<int64_t>();
  if (role == Role::kPositions || role == Role::kCachePosition) {
    for (int64_t index = 0; index < numbers.size(); ++index) {
      elements[index] = past + index % width;
    }
  } else {
    std::ranges::fill(elements, role == Role::kMask || (role == Role::kUseCache && past > 0));
  }
  return convert(numbers, port.type.element);
}

}  // namespace ferrule
