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

}  // namespace

Encoder::Encoder(std::unique_ptr<const Session> session) : session_(std::move(session)) {
  const Model& ports = session_->model();
  for (const Port& port : ports.inputs) {
    if (port.name != kEncoderTokens && port.name != "attention_mask") {
      refuse("its encoder takes \"{}\". Only encoders of text are implemented", port.name);
    }
  }
  if (std::ranges::count(ports.outputs, kEncoderStates, &Port::name) == 0) {
    refuse("its encoder has no output \"{}\"", kEncoderStates);
  }
}

EncodedSource Encoder::run(std::span<const int32_t> tokens,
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
