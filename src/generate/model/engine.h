#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "generate/model/config.h"
#include "generate/model/encoder.h"
#include "generate/model/logits.h"

// The two ways to run a decoder, behind `DecoderState`, which checks the arguments.

namespace ferrule {

/// The caches and logits of some rows.
class DecoderMemory {
 public:
  using Lengths = std::span<const int64_t>;

  virtual ~DecoderMemory() = default;

  /// `lengths` says how much of each row counts. It may hold more, after a rewind or a failure.
  virtual void append(std::span<const DecoderState::Tokens> tokens, Lengths lengths,
                      int64_t chunk_size, const Cancellation* cancellation) = 0;
  virtual void reorder(std::span<const size_t> sources, Lengths lengths) = 0;

  /// Empties a row, which then attends to this source. In place, so do all the others.
  virtual void attend_to(size_t row, const EncodedSource& source) = 0;

  /// As `DecoderState::alignment`. Only in place.
  virtual Tensor alignment(size_t row, int64_t begin, int64_t end);

  /// Only after an `append`.
  virtual Logits& logits() = 0;
  /// Where each row is among the logits.
  virtual std::span<const size_t> slots() const = 0;
};

class DecoderEngine {
 public:
  virtual ~DecoderEngine() = default;

  /// The result must not outlive the engine.
  virtual std::unique_ptr<DecoderMemory> start(size_t rows) const = 0;
};

/// What an engine is made of.
struct EngineParts {
  std::unique_ptr<const Session> session;
  /// If the export has a graph of its own for the tokens that have no past.
  std::unique_ptr<const Session> prompt_session;
  std::unique_ptr<const TokenSelector> selector;
  DecoderConfig config;
};

/// For a session of a graph that rewrite/in_place.h has made.
std::unique_ptr<DecoderEngine> make_in_place_engine(EngineParts parts);

/// For the graph as it was exported, with float32 logits. It runs one row at a time.
std::unique_ptr<DecoderEngine> make_plain_engine(EngineParts parts);

/// Where a run leaves an output.
const Device& device_of_output(const CompiledModel& compiled, size_t output);

/// The provider that makes an output, if it is none of the host's. Or else null.
const Offload* offload_of_output(const CompiledModel& compiled, size_t output);

/// Copies positions `begin` to `end` of each of `count` matrices, which are laid end to end in the
/// two spans, and whose rows take `row_bytes`.
void copy_positions(const DeviceSpan<std::byte>& to, const DeviceSpan<std::byte>& from,
                    int64_t count, size_t row_bytes, int64_t begin, int64_t end);

}  // namespace ferrule
