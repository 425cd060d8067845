// Runs a decoder as it was exported: each run takes the past and gives a longer copy of it. Rows go
// through one at a time, so there is no padding, whatever the graph would have made of it.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "generate/model/engine.h"
#include "generate/model/signature.h"
#include "graph/transfer.h"
#include "ops/elementwise/convert.h"

namespace ferrule {
namespace {

/// What a row has read. The tensors never change, so rows may share them.
struct Past {
  int64_t length = 0;
  std::vector<Datum> caches;
  EncodedSource source;
  std::vector<Datum> source_caches;  ///< They count only if the length is not 0.
};

class PlainEngine final : public DecoderEngine {
 public:
  explicit PlainEngine(EngineParts parts)
      : parts_(std::move(parts)), signature_(parts_.session->model(), parts_.config) {
    if (parts_.prompt_session != nullptr) {
      prompt_signature_.emplace(parts_.prompt_session->model(), parts_.config);
    }
  }

  std::unique_ptr<DecoderMemory> start(size_t rows) const override;

  std::unique_ptr<Logits> make_logits(size_t rows) const {
    return std::make_unique<Logits>(*parts_.selector,
                                    device_of_output(*parts_.session->usable(), signature_.logits),
                                    rows, parts_.config.settings.vocabulary);
  }

  /// Of `left` tokens, how many the next run takes.
  int64_t next_width(const Past& past, int64_t left, int64_t chunk_size) const {
    if (has_first_run()) {
      return past.length == 0 ? left : 1;  // The graph with a past was traced with one token.
    }
    return std::min(left, chunk_size);
  }

  Past cut(const Past& past, int64_t length) const {
    Past shorter{length, {}, past.source, past.source_caches};
    for (size_t index = 0; index < signature_.caches.size(); ++index) {
      const DecoderSignature::Cache& cache = signature_.caches[index];
      const ElementType element = parts_.session->model().inputs[cache.input].type.element;
      if (length == 0) {
        shorter.caches.emplace_back(Tensor(element, cache.empty));
        continue;
      }
      const Tensor& from = past.caches[index].tensor();
      const Tensor to = allocate_on(device_of(from), element, shape_at(cache, length));
      const AxisSplit split = split_at(to.shape(), cache.sequence_axis);
      copy_positions(bytes_of(to), bytes_of(from), split.outer, split.inner * element_size(element),
                     0, length);
      shorter.caches.emplace_back(to);
    }
    return shorter;
  }

  Past run(const Past& past, DecoderState::Tokens tokens, const DeviceSpan<std::byte>& last_logits,
           const Cancellation* cancellation) const {
    const bool is_prompt = prompt_signature_ && past.length == 0;
    const Session& session = is_prompt ? *parts_.prompt_session : *parts_.session;
    const DecoderSignature& signature = is_prompt ? *prompt_signature_ : signature_;
    const Model& ports = session.model();
    const std::vector<Datum> given = feed(ports, signature, past, tokens);
    std::vector<Session::Input> inputs;
    for (size_t index = 0; index < given.size(); ++index) {
      inputs.push_back({ports.inputs[index].name.c_str(), &given[index]});
    }

    const std::shared_ptr<const CompiledModel> compiled = session.usable();
    std::vector<Session::Output> outputs;
    // What is given no tensor comes back on the host.
    const auto ask_for = [&](size_t output, const Shape& shape, Datum& result) {
      const Port& port = ports.outputs[output];
      if (const Device& device = device_of_output(*compiled, output); !device.uses_host_memory()) {
        result = allocate_on(device, port.type.element, shape);
      }
      outputs.push_back({port.name.c_str(), &result});
    };
    Past next{past.length + std::ssize(tokens), std::vector<Datum>(signature_.caches.size()),
              past.source, past.source_caches};
    // A merged graph has these outputs in later runs too, but leaves them empty.
    if (past.length == 0 && has_first_run()) {
      next.source_caches.assign(signature_.source_caches.size(), {});
      for (size_t index = 0; index < next.source_caches.size(); ++index) {
        const std::string& name = signature_.source_caches[index].output;
        outputs.push_back({name.c_str(), &next.source_caches[index], true});
      }
    }
    for (size_t index = 0; index < next.caches.size(); ++index) {
      const DecoderSignature::Cache& cache = signature_.caches[index];
      const std::string& name = parts_.session->model().outputs[cache.output].name;
      ask_for(is_prompt ? find_decoder_output(ports, name) : cache.output,
              shape_at(cache, next.length), next.caches[index]);
    }
    const auto& declared = ports.outputs[signature.logits].dimensions;
    const bool gives_one = declared && declared->size() == 3 && (*declared)[1].size == 1;
    const int64_t vocabulary = parts_.config.settings.vocabulary;
    Datum logits;
    ask_for(signature.logits, {1, gives_one ? 1 : std::ssize(tokens), vocabulary}, logits);
    session.run(inputs, outputs, {.cancellation = cancellation});

    const Tensor& all = logits.tensor();
    require(all.size() > 0 && all.dimension(-1) == vocabulary,
            "the model gives logits of shape {}, but its vocabulary is said to be {}", all.shape(),
            vocabulary);
    last_logits.copy_from(
        bytes_of(all).subspan(all.bytes() - last_logits.size(), last_logits.size()));
    return next;
  }

 private:
  /// Whether a graph or a branch of its own reads the first tokens, and makes a source's caches.
  bool has_first_run() const {
    return prompt_signature_ || signature_.has(DecoderSignature::Role::kUseCache);
  }

  static Shape shape_at(const DecoderSignature::Cache& cache, int64_t length) {
    Shape shape = cache.empty;
    shape[cache.sequence_axis] = length;
    return shape;
  }

  std::vector<Datum> feed(const Model& ports, const DecoderSignature& signature, const Past& past,
                          DecoderState::Tokens tokens) const {
    std::vector<Datum> given;
    auto cache = past.caches.begin();
    size_t source_cache = 0;
    const int64_t width = std::ssize(tokens);
    for (const Port& port : ports.inputs) {
      const DecoderSignature::Role role = signature.roles[given.size()];
      if (role == DecoderSignature::Role::kPast) {
        given.push_back(*cache++);
      } else if (role == DecoderSignature::Role::kSourceCache) {
        const DecoderSignature::SourceCache& wanted = signature.source_caches[source_cache];
        given.push_back(!has_first_run()  ? past.source.cache(wanted.output)
                        : past.length > 0 ? past.source_caches[source_cache]
                                          : Datum(Tensor(port.type.element, wanted.empty)));
        ++source_cache;
      } else if (role == DecoderSignature::Role::kSource) {
        given.push_back(past.source.states);
      } else if (role == DecoderSignature::Role::kSourceMask) {
        given.emplace_back(
            describe_chunk(DecoderSignature::Role::kMask, port, 1, 0, past.source.length));
      } else if (role == DecoderSignature::Role::kTokens) {
        given.emplace_back(convert(Tensor::of(tokens, {1, width}), port.type.element));
      } else {
        given.emplace_back(describe_chunk(role, port, 1, past.length, width));
      }
    }
    return given;
  }

  EngineParts parts_;
  DecoderSignature signature_;
  std::optional<DecoderSignature> prompt_signature_;
};

class PlainMemory final : public DecoderMemory {
 public:
  PlainMemory(const PlainEngine& engine, size_t rows) : engine_(engine) {
    adopt(std::vector<Past>(rows, engine.cut({}, 0)), engine.make_logits(rows));
  }

  void append(std::span<const DecoderState::Tokens> tokens, Lengths lengths, int64_t chunk_size,
              const Cancellation* cancellation) override {
    for (size_t row = 0; row < tokens.size(); ++row) {
      Past& past = pasts_[row];
      if (past.length > lengths[row]) {
        past = engine_.cut(past, lengths[row]);
      }
      for (DecoderState::Tokens rest = tokens[row]; !rest.empty();) {
        const int64_t width = engine_.next_width(past, std::ssize(rest), chunk_size);
        past = engine_.run(past, rest.first(width), logits_->of_slot(row), cancellation);
        rest = rest.subspan(width);
      }
    }
  }

  void reorder(std::span<const size_t> sources, Lengths /*lengths*/) override {
    std::unique_ptr<Logits> logits = engine_.make_logits(sources.size());
    std::vector<Past> pasts;
    for (const size_t source : sources) {
      logits->of_slot(pasts.size()).copy_from(logits_->of_slot(source));
      pasts.push_back(pasts_[source]);
    }
    adopt(std::move(pasts), std::move(logits));
  }

  void attend_to(size_t row, const EncodedSource& source) override {
    pasts_[row] = engine_.cut({.source = source}, 0);
  }

  Logits& logits() override { return *logits_; }
  std::span<const size_t> slots() const override { return slots_; }

 private:
  void adopt(std::vector<Past> pasts, std::unique_ptr<Logits> logits) {
    slots_.resize(pasts.size());
    std::iota(slots_.begin(), slots_.end(), 0);
    pasts_ = std::move(pasts);
    logits_ = std::move(logits);
  }

  const PlainEngine& engine_;
  std::vector<Past> pasts_;
  std::vector<size_t> slots_;
  std::unique_ptr<Logits> logits_;
};

std::unique_ptr<DecoderMemory> PlainEngine::start(size_t rows) const {
  return std::make_unique<PlainMemory>(*this, rows);
}

}  // namespace

std::unique_ptr<DecoderEngine> make_plain_engine(EngineParts parts) {
  return std::make_unique<PlainEngine>(std::move(parts));
}

}  // namespace ferrule
