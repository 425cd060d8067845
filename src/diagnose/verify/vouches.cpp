#include <algorithm>
#include <utility>

#include "diagnose/verify/causes.h"
#include "offload/padding.h"
#include "runtime/bounded_run.h"

namespace ferrule::verification {
namespace {

/// Inputs, padded as a run of the subject pads them.
class PaddedInputs {
 public:
  PaddedInputs(const CompiledModel& subject, NamedData inputs) : data_(std::move(inputs)) {
    const std::vector<Port>& ports = subject.model().inputs;
    std::vector<const Datum*> list;
    list.reserve(ports.size());
    for (const Port& port : ports) {
      const Datum fallback = port.default_value ? Datum(port.default_value) : Datum();
      list.push_back(&data_.emplace(port.name, fallback).first->second);
    }
    Team alone;
    run_.emplace(subject, list, alone);
    for (size_t index = 0; index < ports.size(); ++index) {
      data_[ports[index].name] = Datum(*list[index]);
    }
  }

  const NamedData& data() const { return data_; }
  const BoundedRun& run() const { return *run_; }

 private:
  NamedData data_;
  std::optional<BoundedRun> run_;
};

InputShapes shapes_of(const std::vector<Port>& ports, const NamedData& inputs) {
  InputShapes shapes(ports.size());
  for (size_t index = 0; index < ports.size(); ++index) {
    const auto given = inputs.find(ports[index].name);
    if (given != inputs.end() && given->second.kind() == Kind::kTensor) {
      shapes[index] = given->second.tensor().shape();
    }
  }
  return shapes;
}

/// The inputs, cut to shapes that are no larger.
NamedData trimmed_inputs(const std::vector<Port>& ports, NamedData inputs,
                         const InputShapes& shapes) {
  for (size_t index = 0; index < ports.size(); ++index) {
    if (shapes[index]) {
      Tensor& tensor = inputs.at(ports[index].name).tensor();
      const Tensor smaller(tensor.element(), *shapes[index]);
      copy_resized(tensor, smaller);
      tensor = tensor.element() == ElementType::kString ? smaller.clone() : smaller;
    }
  }
  return inputs;
}

int64_t size_of(const InputShapes& shapes, const Bounds::Dimension& dimension) {
  const std::optional<Shape>& shape = shapes[dimension.axes[0].input];
  return shape ? (*shape)[dimension.axes[0].axis] : 0;
}

class VouchCheck {
 public:
  VouchCheck(Inquiry& inquiry, const CompiledModel& subject, const SessionOptions& options,
             size_t provider)
      : inquiry_(inquiry),
        subject_(subject),
        ports_(subject.model().inputs),
        options_(options),
        provider_(provider),
        given_(shapes_of(ports_, inquiry.inputs())) {}

  /// Pads one dimension alone.
  std::optional<Finding> check(const Bounds::Dimension& dimension,
                               std::vector<std::string>& notes) const {
    int64_t size = size_of(given_, dimension);
    while (std::ranges::count(dimension.buckets, size) > 0) {
      --size;
    }
    InputShapes exact = given_;
    if (size != size_of(given_, dimension)) {
      Bounds::set(exact, dimension, size);
    }
    const NamedData inputs = trimmed_inputs(ports_, inquiry_.inputs(), exact);
    const Trial right = size > 0 ? try_run(inquiry_.reference(), inputs) : Trial{{}, ""};
    if (right.error) {
      notes.push_back(text("pad_values was not checked for \"{}\": give inputs that need padding",
                           dimension.name));
      return std::nullopt;
    }
    InputShapes padded = exact;
    Bounds::raise(padded, dimension);
    return judge(inputs, right.values, padded,
                 text("\"{}\" from {} to {}", dimension.name, size, size_of(padded, dimension)));
  }

  std::optional<Finding> check_together() const {
    return judge(inquiry_.inputs(), inquiry_.right_outputs(),
                 shapes_of(ports_, padded_inputs(subject_, inquiry_.inputs())),
                 "all its dimensions at once");
  }

 private:
  std::optional<Finding> judge(const NamedData& inputs, const NamedData& right,
                               const InputShapes& shapes, const std::string& what) const {
    const PaddedInputs padded(subject_, inputs);
    if (!padded.run().is_padded()) {
      return std::nullopt;
    }
    Trial trial = try_run(inquiry_.reference(), trimmed_inputs(ports_, padded.data(), shapes));
    const std::vector<Port>& outputs = subject_.model().outputs;
    for (size_t index = 0; index < outputs.size() && !trial.error; ++index) {
      Datum& result = trial.values.at(outputs[index].name);
      result = padded.run().trim(index, result);
    }
    const Comparison comparison = trial.against(right, inquiry_.tolerance());
    if (comparison.matches) {
      return std::nullopt;
    }
    const std::string& provider = subject_.lineup().offloads[provider_].name;
    const auto unpadded =
        inquiry_.load(inquiry_.source(), without_provider_option(options_, "pad_values"));
    const bool cures = try_run(*unpadded, inputs).against(right, inquiry_.tolerance()).matches;
    return Finding{
        .kind = "pad_values",
        .description = text(
            "pad_values \"{}\" is not safe. Padding {} changes the results on reference too: {}",
            options_.providers[provider_].options.at("pad_values"), what, comparison.detail),
        .provider = provider,
        .remedy = Remedy{provider, "pad_values", "", cures}};
  }

  Inquiry& inquiry_;
  const CompiledModel& subject_;
  const std::vector<Port>& ports_;
  const SessionOptions& options_;
  size_t provider_;
  InputShapes given_;
};

}  // namespace

std::optional<Finding> find_wrong_vouch(Inquiry& inquiry, const CompiledModel& subject,
                                        const SessionOptions& options,
                                        std::vector<std::string>& notes) {
  const std::vector<Offload>& offloads = subject.lineup().offloads;
  const auto vouching = std::ranges::find_if(offloads, &Offload::pads_inputs);
  if (vouching == offloads.end()) {
    return std::nullopt;
  }
  const VouchCheck check(inquiry, subject, options, vouching - offloads.begin());
  for (const Bounds::Dimension& dimension : vouching->bounds.dimensions()) {
    if (dimension.is_vouched_for) {
      if (std::optional<Finding> finding = check.check(dimension, notes)) {
        return finding;
      }
    }
  }
  return check.check_together();
}

NamedData padded_inputs(const CompiledModel& subject, const NamedData& inputs) {
  return PaddedInputs(subject, inputs).data();
}

}  // namespace ferrule::verification
