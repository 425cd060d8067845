#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/verify/inquiry.h"

// The searches for each kind of cause. `subject` is the model as the caller's options load it.

namespace ferrule::verification {

/// Checks on `reference` alone that padding as `pad_values` says changes no result. Where the
/// inputs need no padding, they are cut until they do. What cannot be checked goes to `notes`.
std::optional<Finding> find_wrong_vouch(Inquiry& inquiry, const CompiledModel& subject,
                                        const SessionOptions& options,
                                        std::vector<std::string>& notes);

/// The inputs as `pad_values` pads them.
NamedData padded_inputs(const CompiledModel& subject, const NamedData& inputs);

/// The first rewrite after which the results are wrong, if they are right with none. `on_host` are
/// the `options` less their providers, and they fail.
std::optional<Finding> find_faulty_rewrite(Inquiry& inquiry, const SessionOptions& on_host,
                                           const SessionOptions& options);

/// The node at fault under `options`, which fail. They have the subject's providers, or none.
std::optional<Finding> find_faulty_node(Inquiry& inquiry, const CompiledModel& subject,
                                        const SessionOptions& options);

/// The first node of which another runtime's tensors are not what `reference` makes of its inputs.
std::optional<Finding> find_disagreement(Inquiry& inquiry, const NamedData& expected);

}  // namespace ferrule::verification
