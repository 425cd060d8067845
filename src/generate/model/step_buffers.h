#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "generate/model/engine.h"
#include "generate/model/rewrite/in_place.h"

namespace ferrule {

/// All the device memory that a step of an in-place decoder reads and writes. Captures are tied to
/// it.
struct StepBuffers {
  /// For `count` slots, each with `room` for so many positions.
  StepBuffers(const EngineParts& parts, std::shared_ptr<const CompiledModel> model, int64_t count,
              int64_t room);

  void upload(InPlacePorts::Input input, std::span<const int64_t> numbers) const;

  /// Gives a slot the positions from `begin` to `end` of another, whose earlier ones it has.
  void copy_cache(size_t slot, const StepBuffers& source, size_t source_slot, int64_t begin,
                  int64_t end) const;

  std::shared_ptr<const CompiledModel> compiled;
  int64_t slots;
  int64_t capacity;
  Logits logits;
  /// One for each input but a source's. The tokens are those of a single step.
  std::vector<Datum> tensors;
  std::vector<Session::Input> inputs;
  std::vector<Session::Output> outputs;
};

}  // namespace ferrule
