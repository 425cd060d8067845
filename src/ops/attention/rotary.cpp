// Rotary position embedding: turns pairs of a head's elements by angles that depend on position.

#include <algorithm>
#include <array>

#include "ops/operator.h"

namespace ferrule {
namespace {

enum RotaryInput { kX, kCosines, kSines, kPositions };

class RotaryEmbedding final : public Operator {
 public:
  explicit RotaryEmbedding(const Attributes& attributes)
      : heads_(attributes.integer("num_heads", 0)),
        turned_(attributes.integer("rotary_embedding_dim", 0)),
        interleaved_(attributes.flag("interleaved")) {
    require(turned_ >= 0, "rotary_embedding_dim cannot be {}", turned_);
  }

  void infer(InferContext& node) const override {
    node.require_same_element(kX, kSines + 1);
    node.require_element(kPositions, {ElementType::kInt64});
    const Dims& x = node.shape(kX);
    node.output(0).shape = x;
    require(x.size() == 4 || (x.size() == 3 && heads_ > 0),
            "it needs rank 4, or rank 3 and num_heads, but got shape {}", x);
    const Dim size = x.size() == 4 ? x[3] : floor_div(x[2], heads_);
    require(x.size() == 4 || compatible(size * heads_, x[2]),
            "a width of {} does not divide into {} heads", x[2], heads_);
    const Dim turned = turned_ > 0 ? turned_ : size;
    const Dim pairs = floor_div(turned, 2);
    require(compatible(2 * pairs, turned) && compatible(min(turned, size), turned),
            "cannot turn {} elements of a head of {} in pairs", turned, size);

    const bool by_position = node.has_input(kPositions);
    const Dims& angles = node.shape(kCosines, by_position ? 2 : 3);
    require(compatible(angles, node.shape(kSines)) && compatible(angles.back(), pairs),
            "cosines {} and sines {} should both have {} columns", angles, node.shape(kSines),
            pairs);
    const Dims& places = by_position ? node.shape(kPositions, 2) : angles;
    const Dims tokens = {x[0], x[x.size() - 2]};
    require(compatible(broadcast(tokens, std::span(places).first(2)), tokens),
            "positions or angles of shape {} do not fit {} tokens", places, tokens);
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(kX);
    const bool heads_first = x.rank() == 4;
    const int64_t heads = heads_first ? x.shape()[1] : heads_;
    const int64_t rows = x.dimension(-2);
    const int64_t size = heads_first ? x.shape()[3] : x.shape()[2] / heads;
    const int64_t pairs = node.input(kCosines).dimension(-1);
    node.team().for_range(x.shape()[0] * rows, 2 * heads * size, [&](int64_t begin, int64_t end) {
      for (int64_t token = begin; token < end; ++token) {
        const int64_t batch = token / rows;
        const int64_t row = token % rows;
        const int64_t angles = angle_row(node, batch, row) * pairs;
        for (int64_t head = 0; head < heads; ++head) {
          const int64_t place =
              size * (heads_first ? (batch * heads + head) * rows + row : token * heads + head);
          const float* in = x.data<float>() + place;
          float* out = node.output(0).data<float>() + place;
          turn(in, node.input(kCosines).data<float>() + angles,
               node.input(kSines).data<float>() + angles, pairs, out);
          std::copy(in + 2 * pairs, in + size, out + 2 * pairs);
        }
      }
    });
  }

 private:
  static int64_t angle_row(const RunContext& node, int64_t batch, int64_t row) {
    const Shape& places = node.input(node.has_input(kPositions) ? kPositions : kCosines).shape();
    const int64_t place = (places[0] > 1 ? batch * places[1] : 0) + (places[1] > 1 ? row : 0);
    if (!node.has_input(kPositions)) {
      return place;
    }
    const int64_t position = node.input(kPositions).data<int64_t>()[place];
    const int64_t known = node.input(kCosines).shape()[0];
    require(position >= 0 && position < known, "position {} is out of range: there are {} angles",
            position, known);
    return position;
  }

  void turn(const float* in, const float* cosines, const float* sines, int64_t pairs,
            float* out) const {
    const int64_t step = interleaved_ ? 2 : 1;
    const int64_t partner = interleaved_ ? 1 : pairs;
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const float real = in[pair * step];
      const float imaginary = in[pair * step + partner];
      out[pair * step] = cosines[pair] * real - sines[pair] * imaginary;
      out[pair * step + partner] = sines[pair] * real + cosines[pair] * imaginary;
    }
  }

  int64_t heads_;
  int64_t turned_;
  bool interleaved_;
};

}  // namespace

OperatorTable rotary_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "RotaryEmbedding",
       .create = make<RotaryEmbedding>,
       .inputs = {3, 4},
       .elements = kFloat32Only},
  });
  return kTable;
}

}  // namespace ferrule
