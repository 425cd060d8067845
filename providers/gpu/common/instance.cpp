#include "instance.h"

#include <algorithm>

#include "common/failure.h"
#include "support/arena_planner.h"
#include "support/integers.h"

namespace ferrule::gpu {
namespace {

constexpr size_t kWordBytes = sizeof(uint32_t);

int32_t in_32_bits(int64_t number) {
  if (!std::in_range<int32_t>(number)) {
    throw Failure(FERRULE_UNSUPPORTED, "a size of {} is too large for its 32-bit indices", number);
  }
  return static_cast<int32_t>(number);
}

/// A kernel's threads may count a little past the end.
void check_indexable(const HostValue& value) {
  const size_t elements = value.bytes / std::min(bytes_of(value.element_type), 4);
  in_32_bits(static_cast<int64_t>(elements) + (1 << 16));
}

std::vector<std::pair<uint64_t, size_t>> places_of(const ferrule_launch& launch) {
  std::vector<std::pair<uint64_t, size_t>> places;
  for (const std::span<const ferrule_place> list :
       {std::span(launch.inputs, launch.input_count),
        std::span(launch.outputs, launch.output_count), std::span(&launch.scratch, size_t{1})}) {
    for (const ferrule_place& place : list) {
      const auto* buffer = static_cast<const Buffer*>(place.buffer);
      places.emplace_back(buffer != nullptr ? buffer->serial : UINT64_MAX, place.offset);
    }
  }
  return places;
}

}  // namespace

Instance::Instance(const Executable& executable, std::span<const HostValue* const> values)
    : executable_(executable), plan_(executable.plan()), extents_(plan_.slots.size()) {
  for (const HostValue* value : values) {
    if (value->bytes > (1U << 30)) {
      check_indexable(*value);
    }
  }
  const Binding binding(values);
  bind_steps(binding);
  place_slots(binding);
}

void Instance::bind_steps(const Binding& binding) {
  for (size_t step = 0; step < plan_.steps.size(); ++step) {
    const std::vector<Size>& sizes = plan_.steps[step].source.parameters;
    if (sizes[0](binding) == 0) {
      continue;
    }
    std::vector<int32_t> parameters(round_up(std::ssize(sizes), 4));
    std::ranges::transform(sizes, parameters.begin(),
                           [&](const Size& size) { return in_32_bits(size(binding)); });
    steps_.push_back({step, std::move(parameters)});
  }
}

void Instance::place_slots(const Binding& binding) {
  constexpr size_t kUnseen = SIZE_MAX;
  std::vector<size_t> blocks(plan_.slots.size(), kUnseen);  // For scratch: which lifetime is its.
  std::vector<Lifetime> lifetimes;
  std::vector<uint32_t> tables;
  for (size_t time = 0; time < steps_.size(); ++time) {
    for (const BufferUse& use : plan_.steps[steps_[time].step].source.buffers) {
      const Slot& slot = plan_.slots[use.slot];
      Extent& extent = extents_[use.slot];
      if (slot.kind != Slot::kTable) {
        extent.bytes = round_up(slot.count(binding) * bytes_of(slot.format), kWordBytes);
      } else if (extent.bytes == 0) {
        const std::vector<uint32_t> words = slot.fill(binding);
        tables.resize(round_up(std::ssize(tables), kAlignment / kWordBytes));
        extent = {tables.size() * kWordBytes, words.size() * kWordBytes};
        tables.insert(tables.end(), words.begin(), words.end());
      }
      if (extent.bytes > device().target().largest_range) {
        throw Failure(FERRULE_OUT_OF_MEMORY,
                      "a tensor takes {} bytes, but the device's limit is {}", extent.bytes,
                      device().target().largest_range);
      }
      if (slot.kind == Slot::kScratch) {
        if (blocks[use.slot] == kUnseen) {
          blocks[use.slot] = lifetimes.size();
          lifetimes.push_back({extent.bytes, time});
        }
        lifetimes[blocks[use.slot]].last = time;
      }
    }
  }
  const ArenaPlan arena = plan_arena(lifetimes, kAlignment);
  scratch_bytes_ = arena.bytes;
  for (size_t slot = 0; slot < blocks.size(); ++slot) {
    if (blocks[slot] != kUnseen) {
      extents_[slot].offset = arena.offsets[blocks[slot]];
    }
  }
  if (const size_t bytes = tables.size() * kWordBytes; bytes > 0) {
    tables_ = device().driver().allocate(bytes);
    device().driver().upload({tables_.get(), 0, bytes}, tables.data());
  }
}

Range Instance::range_of(size_t slot, const ferrule_launch& launch) const {
  const Slot& described = plan_.slots[slot];
  const Extent& extent = extents_[slot];
  if (extent.bytes == 0) {
    return device().nothing(described.kind == Slot::kWeight);
  }
  ferrule_place place{};
  switch (described.kind) {
    case Slot::kInput: place = launch.inputs[described.position]; break;
    case Slot::kOutput: place = launch.outputs[described.position]; break;
    case Slot::kWeight: place.buffer = executable_.weight(slot); break;
    case Slot::kScratch: place = launch.scratch; break;
    case Slot::kTable: place.buffer = tables_.get(); break;
  }
  if (place.offset % kAlignment != 0) {
    throw Failure(FERRULE_INVALID_ARGUMENT, "a tensor is not aligned to {} bytes", kAlignment);
  }
  return {static_cast<Buffer*>(place.buffer), place.offset + extent.offset, extent.bytes};
}

std::unique_ptr<Recording> Instance::record(const ferrule_launch& launch, bool repeats) const {
  std::vector<Command> commands;
  for (const BoundStep& bound : steps_) {
    const Step& step = plan_.steps[bound.step];
    if (step.unless_same) {
      const Range first = range_of(step.unless_same->front(), launch);
      const Range second = range_of(step.unless_same->back(), launch);
      if (first.buffer == second.buffer && first.offset == second.offset) {
        continue;
      }
    }
    commands.push_back({&executable_.program(bound.step), bound.parameters});
    for (const BufferUse& use : step.source.buffers) {
      commands.back().ranges.push_back(range_of(use.slot, launch));
    }
  }
  return device().driver().record(std::move(commands), repeats);
}

void Instance::run(const ferrule_launch& launch) {
  if (auto places = places_of(launch); places != last_places_) {
    last_recording_ = record(launch, false);
    last_places_ = std::move(places);
  }
  submit(*last_recording_);
}

void Instance::submit(Recording& recording) const {
  recording.submit();
  if (plan_.faults.empty() || extents_[plan_.fault_slot].bytes == 0) {
    return;
  }
  const Range word = range_of(plan_.fault_slot, {});
  uint32_t code = 0;
  device().driver().download(&code, word);
  if (code != 0) {
    device().driver().zero(word);
    throw Failure(FERRULE_INVALID_ARGUMENT, "{}", plan_.faults.at(code - 1));
  }
}

}  // namespace ferrule::gpu
