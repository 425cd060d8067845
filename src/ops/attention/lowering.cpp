#include "ops/attention/lowering.h"

#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/error.h"

namespace ferrule {
namespace {

/// The size of an axis, or a fresh symbol if the rank is unknown.
Dim dimension(const Value* x, int64_t axis) {
  const std::optional<Dims>& shape = x->type.shape;
  return shape ? (*shape)[resolve_axis(axis, shape->size())] : Dim::unknown();
}

Dim head_dimension(Heads heads) {
  return dimension(heads.value, heads.rows_first ? 2 : 1);
}

Value* swap_rows_and_heads(Builder& builder, Value* x) {
  return builder.add("Transpose", {x}, {{"perm", std::vector<int64_t>{0, 2, 1, 3}}});
}

}  // namespace

int64_t head_count(const Attributes& attributes, std::string_view name) {
  const int64_t count = attributes.integer(name);
  require(count > 0 && count <= INT32_MAX, "{} cannot be {}", name, count);
  return count;
}

Value* AttentionSteps::size(Value* x, int64_t axis) {
  if (const Dim known = dimension(x, axis); known.is_known()) {
    return builder_.integers({known.value()});
  }
  return builder_.add("Gather", {builder_.add("Shape", {x}), builder_.integers({axis})});
}

Value* AttentionSteps::positions(Value* count) {
  Value* limit = builder_.add("Squeeze", {count, builder_.integers({0})});
  return builder_.add("Range", {builder_.integer(0), limit, builder_.integer(1)});
}

Value* AttentionSteps::join(Values lists) {
  return builder_.add("Concat", std::move(lists), {{"axis", int64_t{0}}});
}

Value* AttentionSteps::unsqueeze(Value* x, std::initializer_list<int64_t> axes) {
  return builder_.add("Unsqueeze", {x, builder_.integers(axes)});
}

Value* AttentionSteps::lengthened(Value* x, int64_t axis, Value* length, Value* fill) {
  Value* zero = builder_.integers({0});
  Value* missing = builder_.add("Sub", {length, size(x, axis)});
  Value* pads = join({zero, builder_.add("Max", {missing, zero})});
  return builder_.add("Pad", {x, pads, fill, builder_.integers({axis})});
}

Heads AttentionSteps::split_heads(Value* x, int64_t heads) {
  if (x->type.shape) {
    require(x->type.shape->size() == 3, "expected [batch, rows, width], but got shape {}",
            *x->type.shape);
  }
  Value* shape = nullptr;
  if (const Dim width = dimension(x, 2); width.is_known()) {
    require(width.value() % heads == 0, "a width of {} does not divide into {} heads", width,
            heads);
    shape = builder_.integers({0, 0, heads, width.value() / heads});
  } else {
    // -1 would not do for a tensor that is empty.
    shape = join({builder_.integers({0, 0, heads}),
                  builder_.add("Div", {size(x, 2), builder_.integers({heads})})});
  }
  return {builder_.add("Reshape", {x, shape}), true};
}

Value* AttentionSteps::heads_first(Heads heads) {
  return heads.rows_first ? swap_rows_and_heads(builder_, heads.value) : heads.value;
}

Value* AttentionSteps::merge_heads(Heads heads) {
  Value* x = heads.rows_first ? heads.value : swap_rows_and_heads(builder_, heads.value);
  if (const Dim width = dimension(x, 2) * dimension(x, 3); width.is_known()) {
    return builder_.add("Reshape", {x, builder_.integers({0, 0, width.value()})});
  }
  Value* width = builder_.add("Mul", {size(x, 2), size(x, 3)});
  return builder_.add("Reshape", {x, join({builder_.integers({0, 0}), width})});
}

Heads AttentionSteps::after(Value* past, Heads heads) {
  if (past == nullptr) {
    return heads;
  }
  return {builder_.add("Concat", {past, heads_first(heads)}, {{"axis", int64_t{2}}})};
}

void AttentionSteps::add_bias(AttentionCall& call, Value* bias) {
  if (bias != nullptr) {
    bias = builder_.cast(bias, call.query.value->type.element);
    call.mask = call.mask != nullptr ? builder_.add("Add", {call.mask, bias}) : bias;
  }
}

void AttentionSteps::hide(AttentionCall& call, Value* visible, double penalty) {
  const Value* like = call.query.value;
  add_bias(call, builder_.add("Where",
                              {visible, builder_.scalar(0, like), builder_.scalar(penalty, like)}));
}

void AttentionSteps::hide_outside(AttentionCall& call, KeyWindow window, Value* offset) {
  if (!window.behind && !window.ahead) {
    return;
  }
  Value* places = unsqueeze(positions(rows(call.query)), {1});
  if (offset != nullptr) {
    places = builder_.add("Add", {places, offset});
  }
  Value* distance = builder_.add("Sub", {positions(rows(call.key)), places});
  Value* visible = nullptr;
  if (window.ahead) {
    visible = builder_.add("LessOrEqual", {distance, builder_.integer(*window.ahead)});
  }
  if (window.behind) {
    Value* near = builder_.add("GreaterOrEqual", {distance, builder_.integer(-*window.behind)});
    visible = visible != nullptr ? builder_.add("And", {visible, near}) : near;
  }
  hide(call, visible, -std::numeric_limits<double>::infinity());
}

void AttentionSteps::continue_from(AttentionCall& call, Value* past_key, Value* past_value,
                                   KeyWindow window) {
  require((past_key == nullptr) == (past_value == nullptr),
          "past keys and past values must be given together");
  const bool ends_together = dimension(call.query.value, call.query.row_axis()) ==
                             dimension(call.key.value, call.key.row_axis());
  call.key = after(past_key, call.key);
  call.value = after(past_value, call.value);
  if (window.ahead == 0 && (past_key == nullptr || ends_together)) {
    call.causal = past_key == nullptr ? "start" : "end";
    window.ahead.reset();
  }
  hide_outside(call, window, past_key != nullptr ? size(past_key, 2) : nullptr);
}

float AttentionSteps::settle_scale(AttentionCall& call) {
  if (call.scale) {
    return *call.scale;
  }
  Value*& query = call.query.value;
  if (const Dim known = dimension(query, 3); known.is_known()) {
    return static_cast<float>(1 / std::sqrt(static_cast<double>(known.value())));
  }
  Value* root = builder_.add("Sqrt", {builder_.cast(size(query, 3), query->type.element)});
  query = builder_.add("Div", {query, root});
  return 1;
}

Heads AttentionSteps::attend(AttentionCall call) {
  const float scale = settle_scale(call);
  const bool is_grouped = call.grouped && head_dimension(call.query) != head_dimension(call.key);
  Attributes attributes = {{"scale", scale}, {"causal", call.causal}};
  for (const auto& [name, is_set] :
       {std::pair("grouped", is_grouped), std::pair("zero_masked_rows", call.zero_masked_rows),
        std::pair("query_rows_first", call.query.rows_first),
        std::pair("key_rows_first", call.key.rows_first),
        std::pair("value_rows_first", call.value.rows_first),
        std::pair("output_rows_first", call.query.rows_first)}) {
    if (is_set) {
      attributes.set(name, int64_t{1});
    }
  }
  if (call.window > 0) {
    attributes.set("window", call.window);
  }
  if (call.softcap > 0) {
    attributes.set("softcap", call.softcap);
  }
  Value* value = builder_.cast(call.value.value, call.query.value->type.element);
  return {builder_.add("ferrule.Attention",
                       {call.query.value, call.key.value, value, call.mask, call.key_lengths},
                       std::move(attributes)),
          call.query.rows_first};
}

Value* AttentionSteps::repeated(Heads heads, Heads query) {
  Value* x = heads_first(heads);
  const Dim shared = head_dimension(heads);
  const Dim wanted = head_dimension(query);
  if (shared == wanted) {
    return x;
  }
  if (shared.is_known() && wanted.is_known()) {
    require(shared != 0 && wanted.value() % shared.value() == 0,
            "{} heads cannot share {} key heads", wanted, shared);
  }
  Value* count = size(query.value, query.rows_first ? 2 : 1);
  Value* group = builder_.add("Div", {count, size(x, 1)});
  Value* copies =
      builder_.add("Expand", {unsqueeze(x, {2}), join({group, builder_.integers({1, 1})})});
  return builder_.add("Reshape", {copies, join({size(x, 0), count, size(x, 2), size(x, 3)})},
                      {{"allowzero", int64_t{1}}});
}

Value* AttentionSteps::scores(AttentionCall call) {
  const float scale = settle_scale(call);
  // Scaling first keeps the sums of narrow floats in range.
  Value* query = heads_first(call.query);
  query = builder_.add("Mul", {query, builder_.scalar(scale, query)});
  Value* key = builder_.add("Transpose", {repeated(call.key, call.query)},
                            {{"perm", std::vector<int64_t>{0, 1, 3, 2}}});
  return builder_.add("MatMul", {query, key});
}

Heads AttentionSteps::mix(const AttentionCall& call, Value* weights) {
  Value* value = builder_.cast(repeated(call.value, call.query), weights->type.element);
  return {builder_.add("MatMul", {weights, value})};
}

}  // namespace ferrule
