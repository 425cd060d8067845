#include "generate/model/logits.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "graph/transfer.h"
#include "onnx/writer.h"
#include "ops/prepare.h"

namespace ferrule {
namespace {

Values add_prepared(Graph& graph, const char* op, Values inputs, size_t outputs = 1) {
  return prepare_node(graph, graph.add_node(op, std::move(inputs), outputs));
}

Value* add_logits_input(Graph& graph) {
  return graph.add_input("logits",
                         {ElementType::kFloat32, Dims{Dim::unknown(), 1, Dim::unknown()}});
}

void add_named_output(Graph& graph, Value* value, const char* name) {
  value->name = name;
  graph.add_output(value);
}

/// The count is the size of an input, so it is part of a binding and no run has to upload it.
std::string best_tokens_model() {
  Graph graph;
  Value* logits = add_logits_input(graph);
  Value* count = graph.add_input("count", {ElementType::kUint8, unknown_dims(1)});
  const Values best =
      add_prepared(graph, "TopK", {logits, add_prepared(graph, "Shape", {count})[0]}, 2);
  add_named_output(graph, best[0], "best");
  add_named_output(graph, best[1], "tokens");
  return write_model(graph);
}

std::string log_sum_exp_model() {
  Graph graph;
  Value* axes = graph.add_constant(Tensor::scalar<int64_t>(2).reshaped({1}));
  add_named_output(
      graph, add_prepared(graph, "ReduceLogSumExp", {add_logits_input(graph), axes})[0], "sums");
  return write_model(graph);
}

Source source_of_bytes(const std::string& bytes) {
  return {.bytes = std::as_bytes(std::span(bytes))};
}

}  // namespace

TokenSelector::TokenSelector(const std::shared_ptr<Environment>& environment,
                             const SessionOptions& options)
    : best(environment, source_of_bytes(best_tokens_model()), options),
      log_sum_exp(environment, source_of_bytes(log_sum_exp_model()), options) {}

template <typename T>
std::span<const T> Logits::Results<T>::download(Slots slots) {
  const Tensor& tensor = on_device.tensor();
  const int64_t count = tensor.shape().back();
  by_slot.resize(tensor.size());
  bytes_of(tensor).download(std::as_writable_bytes(std::span(by_slot)));
  in_order.clear();
  for (const size_t slot : slots) {
    const auto first = by_slot.begin() + slot * count;
    in_order.insert(in_order.end(), first, first + count);
  }
  return in_order;
}

Logits::Logits(const TokenSelector& selector, const Device& device, int64_t slots,
               int64_t vocabulary)
    : selector_(selector),
      slots_(slots),
      vocabulary_(vocabulary),
      all_(allocate_on(device, ElementType::kFloat32, {slots, 1, vocabulary})),
      sums_{allocate_on(device, ElementType::kFloat32, {slots, 1, 1})} {}

DeviceSpan<std::byte> Logits::of_slot(size_t slot) const {
  const size_t bytes = vocabulary_ * sizeof(float);
  return bytes_of(all_.tensor()).subspan(slot * bytes, bytes);
}

BestTokens Logits::best(size_t count, bool with_log_sum_exps, Slots slots) {
  const auto kept = static_cast<int64_t>(std::min<size_t>(count, vocabulary_));
  if (count_.kind() == Kind::kNone || count_.tensor().size() != kept) {
    count_ = {};
    const Device& device = device_of(all_.tensor());
    tokens_.on_device = allocate_on(device, ElementType::kInt64, {slots_, 1, kept});
    best_.on_device = allocate_on(device, ElementType::kFloat32, {slots_, 1, kept});
    count_ = Tensor(ElementType::kUint8, {kept});
  }
  const auto inputs = std::to_array<Session::Input>({{"logits", &all_}, {"count", &count_}});
  const auto outputs = std::to_array<Session::Output>(
      {{"best", &best_.on_device}, {"tokens", &tokens_.on_device}, {"sums", &sums_.on_device}});
  selector_.best.run(inputs, std::span(outputs).first(2), {.repeats = true});
  BestTokens result{.count = static_cast<size_t>(kept)};
  if (with_log_sum_exps) {
    selector_.log_sum_exp.run(std::span(inputs).first(1), std::span(outputs).last(1),
                              {.repeats = true});
    result.log_sum_exps = sums_.download(slots);
  }
  result.tokens = tokens_.download(slots);
  result.logits = best_.download(slots);
  return result;
}

std::span<float> Logits::download(Slots slots) {
  downloaded_.resize(slots.size() * vocabulary_);
  for (size_t row = 0; row < slots.size(); ++row) {
    const std::span<float> target = std::span(downloaded_).subspan(row * vocabulary_, vocabulary_);
    of_slot(slots[row]).download(std::as_writable_bytes(target));
  }
  return downloaded_;
}

}  // namespace ferrule
