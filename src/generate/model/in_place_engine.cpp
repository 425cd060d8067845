// Rows share buffers of a fixed capacity, so a decoding step is the same run in the same memory
// until that doubles. A row lives in a slot. Reordering rows renames slots, and copies only where a
// row is forked, and then only from the first token at which the slots differ.

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "base/idle_cache.h"
#include "base/memory.h"
#include "generate/model/engine.h"
#include "generate/model/step_buffers.h"
#include "graph/transfer.h"
#include "kernels/matmul.h"
#include "kernels/normalization.h"
#include "ops/elementwise/convert.h"

namespace ferrule {
namespace {

constexpr int64_t kLeastCapacity = 64;
/// A beam search uses two sets: one for its prompt and one for its beams.
constexpr size_t kMostIdleBuffers = 2;

class InPlaceEngine final : public DecoderEngine {
 public:
  explicit InPlaceEngine(EngineParts parts) : parts_(std::move(parts)) {}

  std::unique_ptr<DecoderMemory> start(size_t rows) const override;

  const Session& session() const { return *parts_.session; }
  const DecoderSettings& settings() const { return parts_.config.settings; }

  /// With room for `length` positions at least.
  std::unique_ptr<StepBuffers> lend(int64_t slots, int64_t length) const {
    std::shared_ptr<const CompiledModel> compiled = session().usable();
    while (idle_.take([&](const StepBuffers& idle) { return idle.compiled != compiled; })) {}
    if (auto buffers = idle_.take([&](const StepBuffers& idle) {
          return idle.slots == slots && idle.capacity >= length;
        })) {
      return buffers;
    }
    // A prompt that fills its buffers would have them doubled by the very next token.
    const auto doubled = static_cast<int64_t>(std::bit_ceil<uint64_t>(length + 1));
    const int64_t limit = std::max(length, parts_.config.settings.context_length);
    return std::make_unique<StepBuffers>(parts_, std::move(compiled), slots,
                                         std::min(std::max(doubled, kLeastCapacity), limit));
  }

  void take_back(std::unique_ptr<StepBuffers> buffers) const {
    if (buffers != nullptr) {
      idle_.put(std::move(buffers));
    }
  }

 private:
  EngineParts parts_;
  mutable IdleCache<StepBuffers> idle_{kMostIdleBuffers};
};

/// softmax(queries * transpose(keys))
void write_attention(const Tensor& queries, const Tensor& keys, float* weights) {
  const kernels::Kernels& simd = kernels::active_kernels();
  const int64_t size = keys.shape()[1];
  const kernels::Matmul scores{.rows = queries.shape()[0],
                               .columns = keys.shape()[0],
                               .depth = size,
                               .a = {queries.data<float>(), size},
                               .b = {keys.data<float>(), 1, size},
                               .c = weights};
  Team alone;
  kernels::matmul(simd, alone, scores,
                  Memory(kernels::matmul_scratch_bytes(simd, scores, 1)).data());
  kernels::softmax(simd, alone, weights, scores.rows, scores.columns, weights);
}

class InPlaceMemory final : public DecoderMemory {
 public:
  InPlaceMemory(const InPlaceEngine& engine, size_t rows)
      : engine_(engine), slots_(rows), cached_(rows) {
    std::iota(slots_.begin(), slots_.end(), 0);
  }
  InPlaceMemory(const InPlaceMemory&) = delete;
  InPlaceMemory& operator=(const InPlaceMemory&) = delete;
  ~InPlaceMemory() override { engine_.take_back(std::move(buffers_)); }

  void append(std::span<const DecoderState::Tokens> tokens, Lengths lengths, int64_t chunk_size,
              const Cancellation* cancellation) override {
    forget_beyond(lengths);
    int64_t longest = 0;
    int64_t furthest = 0;
    for (size_t row = 0; row < tokens.size(); ++row) {
      longest = std::max(longest, std::ssize(tokens[row]));
      furthest = std::max(furthest, lengths[row] + std::ssize(tokens[row]));
    }
    make_room(furthest);
    // The lists are lined up by their ends, so that the last chunk gives all of them logits.
    for (int64_t left = longest; left > 0; left -= chunk_size) {
      run_chunk(tokens, left, std::min(left, chunk_size), cancellation);
    }
  }

  void reorder(std::span<const size_t> sources, Lengths lengths) override {
    forget_beyond(lengths);
    std::vector<size_t> slots;
    for (const size_t source : sources) {
      slots.push_back(slots_[source]);
    }
    if (slots.size() != slots_.size() || buffers_ == nullptr) {
      engine_.take_back(move_to_new_buffers(slots, 0));
      return;
    }
    std::vector<bool> is_wanted(slots.size());
    std::vector<size_t> forks;
    for (size_t row = 0; row < slots.size(); ++row) {
      if (is_wanted[slots[row]]) {
        forks.push_back(row);
      }
      is_wanted[slots[row]] = true;
    }
    size_t vacant = 0;
    for (const size_t row : forks) {
      while (is_wanted[vacant]) {
        ++vacant;
      }
      fork(vacant, slots[row]);
      slots[row] = vacant++;
    }
    slots_ = std::move(slots);
  }

  void attend_to(size_t /*row*/, const EncodedSource& source) override {
    const Model& ports = engine_.session().model();
    const Device& device =
        device_of_output(*engine_.session().usable(), InPlacePorts::kFirstUpdatedCache);
    const size_t caches = ports.outputs.size() - InPlacePorts::kFirstUpdatedCache;
    std::vector<Datum> placed;
    for (const Port& port : std::span(ports.inputs).subspan(InPlacePorts::kFirstCache + caches)) {
      Tensor cache = source.cache(port.name).tensor();
      if (cache.element() != ElementType::kFloat32) {
        cache = convert(on_device(cache, host_device()), ElementType::kFloat32);
      }
      placed.emplace_back(on_device(cache, device));
    }
    source_ = std::move(placed);
  }

  Tensor alignment(size_t row, int64_t begin, int64_t end) override {
    const std::vector<AttentionHead>& heads = engine_.settings().speech->alignment_heads;
    const Tensor& queries = buffers_->tensors.back().tensor();
    const int64_t size = queries.shape()[3];
    const int64_t length = source_[0].tensor().shape()[2];
    const Tensor query(ElementType::kFloat32, {end - begin, size});
    const Tensor keys(ElementType::kFloat32, {length, size});
    const auto fetch = [size](const Tensor& rows, const Tensor& whole, int64_t first) {
      bytes_of(rows).copy_from(bytes_of(whole).subspan(first * size * sizeof(float), rows.bytes()));
    };
    Tensor weights(ElementType::kFloat32, {std::ssize(heads), end - begin, length});
    for (size_t index = 0; index < heads.size(); ++index) {
      fetch(query, queries, (slots_[row] * heads.size() + index) * buffers_->capacity + begin);
      fetch(keys, source_[2 * heads[index].layer].tensor(), heads[index].head * length);
      write_attention(query, keys, weights.data<float>() + index * (end - begin) * length);
    }
    return weights;
  }

  Logits& logits() override { return buffers_->logits; }
  std::span<const size_t> slots() const override { return slots_; }

 private:
  void forget_beyond(Lengths lengths) {
    if (buffers_ != nullptr && buffers_->compiled->is_lost()) {
      fail(ErrorCode::kDeviceLost, "the device was lost, and with it what this generator had read");
    }
    for (size_t row = 0; row < lengths.size(); ++row) {
      cached_[slots_[row]].resize(lengths[row]);
    }
  }

  void make_room(int64_t length) {
    if (buffers_ == nullptr || buffers_->capacity < length) {
      move_to_new_buffers(slots_, length);
    }
  }

  /// Row i, in slot i, becomes what was in slot `sources[i]`. Returns the old buffers.
  std::unique_ptr<StepBuffers> move_to_new_buffers(std::span<const size_t> sources,
                                                   int64_t length) {
    std::vector<std::vector<int32_t>> cached;
    for (const size_t source : sources) {
      length = std::max(length, std::ssize(cached.emplace_back(cached_[source])));
    }
    std::unique_ptr<StepBuffers> fresh = engine_.lend(std::ssize(sources), length);
    for (size_t slot = 0; slot < sources.size() && buffers_ != nullptr; ++slot) {
      fresh->copy_cache(slot, *buffers_, sources[slot], 0, std::ssize(cached[slot]));
      fresh->logits.of_slot(slot).copy_from(buffers_->logits.of_slot(sources[slot]));
    }
    cached_ = std::move(cached);
    slots_.resize(cached_.size());
    std::iota(slots_.begin(), slots_.end(), 0);
    return std::exchange(buffers_, std::move(fresh));
  }

  void fork(size_t slot, size_t source) {
    const std::vector<int32_t>& tokens = cached_[source];
    const int64_t shared = std::ranges::mismatch(tokens, cached_[slot]).in1 - tokens.begin();
    buffers_->copy_cache(slot, *buffers_, source, shared, std::ssize(tokens));
    buffers_->logits.of_slot(slot).copy_from(buffers_->logits.of_slot(source));
    cached_[slot] = tokens;
  }

  /// Runs the `width` tokens of each list that begin `left` before its end, as far as it has them.
  void run_chunk(std::span<const DecoderState::Tokens> tokens, int64_t left, int64_t width,
                 const Cancellation* cancellation) {
    const auto part_of = [&](size_t row) {
      const int64_t first = std::ssize(tokens[row]) - left;
      const int64_t begin = std::max<int64_t>(first, 0);
      return tokens[row].subspan(begin, std::max(first + width, begin) - begin);
    };
    const int64_t rows = std::ssize(slots_);
    const auto is_shorter = [](const auto& a, const auto& b) { return a.size() < b.size(); };
    make_room(std::ssize(*std::ranges::max_element(cached_, is_shorter)) + width);
    padded_.assign(rows * width, 0);
    starts_.resize(rows);
    last_.resize(rows);
    for (size_t row = 0; row < slots_.size(); ++row) {
      const auto slot = static_cast<int64_t>(slots_[row]);
      std::ranges::copy(part_of(row), padded_.begin() + slot * width);
      starts_[slot] = std::ssize(cached_[slot]);
      last_[slot] = slot * width + std::max<int64_t>(std::ssize(part_of(row)) - 1, 0);
    }
    const std::span source_inputs = std::span(buffers_->inputs).subspan(buffers_->tensors.size());
    for (size_t index = 0; index < source_inputs.size(); ++index) {
      source_inputs[index].datum = &source_.at(index);
    }
    buffers_->upload(InPlacePorts::kStarts, starts_);
    buffers_->upload(InPlacePorts::kLast, last_);
    if (width == 1) {
      buffers_->upload(InPlacePorts::kTokens, padded_);
      engine_.session().run(buffers_->inputs, buffers_->outputs,
                            {.cancellation = cancellation, .repeats = true});
    } else {
      const Datum wide = Tensor::borrow(ElementType::kInt64, {rows, width}, padded_.data());
      std::vector<Session::Input> inputs = buffers_->inputs;
      inputs[InPlacePorts::kTokens].datum = &wide;
      engine_.session().run(inputs, buffers_->outputs, {.cancellation = cancellation});
    }
    for (size_t row = 0; row < slots_.size(); ++row) {
      std::ranges::copy(part_of(row), std::back_inserter(cached_[slots_[row]]));
    }
  }

  const InPlaceEngine& engine_;
  std::unique_ptr<StepBuffers> buffers_;
  std::vector<size_t> slots_;                 // For each row.
  std::vector<std::vector<int32_t>> cached_;  // For each slot, the tokens that its caches hold.
  std::vector<Datum> source_;                 // Its keys and values, as the graph takes them.
  std::vector<int64_t> padded_;
  std::vector<int64_t> starts_;
  std::vector<int64_t> last_;
};

std::unique_ptr<DecoderMemory> InPlaceEngine::start(size_t rows) const {
  return std::make_unique<InPlaceMemory>(*this, rows);
}

}  // namespace

std::unique_ptr<DecoderEngine> make_in_place_engine(EngineParts parts) {
  return std::make_unique<InPlaceEngine>(std::move(parts));
}

}  // namespace ferrule
