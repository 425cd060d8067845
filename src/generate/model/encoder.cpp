#include "generate/model/encoder.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "generate/model/signature.h"
#include "ops/elementwise/convert.h"

namespace ferrule {
namespace {

constexpr const char* kEncoderTokens = "input_ids";
constexpr const char* kEncoderStates = "last_hidden_state";

/// Runs a graph of one input, and leaves all its outputs on their device.
std::map<std::string, Datum> all_outputs(const Session& session, const Datum& given,
                                         const Cancellation* cancellation) {
  std::map<std::string, Datum> results;
  std::vector<Session::Output> outputs;
  for (const Port& port : session.model().outputs) {
    outputs.push_back({port.name.c_str(), &results[port.name], true});
  }
  const Session::Input input{session.model().inputs[0].name.c_str(), &given};
  session.run({&input, 1}, outputs, {.cancellation = cancellation});
  return results;
}

}  // namespace

const Datum& EncodedSource::cache(const std::string& name) const {
  const auto found = caches.find(name);
  if (found == caches.end()) {
    refuse("the decoder needs \"{}\", which the encoder does not make", name);
  }
  return found->second;
}

Encoder::Encoder(std::unique_ptr<const Session> session) : session_(std::move(session)) {
  const Model& ports = session_->model();
  for (const Port& port : ports.inputs) {
    if (port.name != kEncoderTokens && port.name != "attention_mask") {
      refuse("its encoder takes \"{}\". Only encoders of text and Whisper's are implemented",
             port.name);
    }
  }
  if (std::ranges::count(ports.outputs, kEncoderStates, &Port::name) == 0) {
    refuse("its encoder has no output \"{}\"", kEncoderStates);
  }
}

Encoder::Encoder(std::unique_ptr<const Session> session, std::unique_ptr<const Session> projection,
                 int64_t mel_bands, int64_t length)
    : session_(std::move(session)), projection_(std::move(projection)), length_(length) {
  const std::vector<Port>& inputs = session_->model().inputs;
  if (inputs.size() != 1 || !inputs[0].dimensions || inputs[0].dimensions->size() != 3) {
    refuse("its encoder should take mel features as [batch, bands, frames], and nothing else");
  }
  const std::vector<Port::Dimension>& sizes = *inputs[0].dimensions;
  mel_bands = sizes[1].size > 0 ? sizes[1].size : mel_bands;
  if (mel_bands == 0) {
    fail(ErrorCode::kInvalidFile, "neither its encoder nor its settings give num_mel_bins");
  }
  mel_ = std::make_unique<MelSpectrogram>(mel_bands, 2 * length);
}

EncodedSource Encoder::hear(std::span<const float> samples,
                            const Cancellation* cancellation) const {
  const Model& ports = session_->model();
  Datum features;
  session_->with_team({.cancellation = cancellation}, [&](Team& team) {
    features = convert(mel_->of(samples, team), ports.inputs[0].type.element);
  });
  EncodedSource source{.length = length_, .caches = all_outputs(*session_, features, cancellation)};
  source.states = source.caches.extract(ports.outputs[0].name).mapped();
  if (projection_ != nullptr) {
    source.caches = all_outputs(*projection_, source.states, cancellation);
  }
  return source;
}

EncodedSource Encoder::read(std::span<const int32_t> tokens,
                            const Cancellation* cancellation) const {
  EncodedSource encoding{.length = std::ssize(tokens)};
  const std::vector<Port>& ports = session_->model().inputs;
  std::vector<Datum> given;
  std::vector<Session::Input> inputs;
  given.reserve(ports.size());
  for (const Port& port : ports) {
    given.emplace_back(
        port.name == kEncoderTokens
            ? convert(Tensor::of(tokens, {1, encoding.length}), port.type.element)
            : describe_chunk(DecoderSignature::Role::kMask, port, 1, 0, encoding.length));
    inputs.push_back({port.name.c_str(), &given.back()});
  }
  const Session::Output output{kEncoderStates, &encoding.states, true};
  session_->run(inputs, {&output, 1}, {.cancellation = cancellation});
  return encoding;
}

}  // namespace ferrule
