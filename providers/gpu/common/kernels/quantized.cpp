// Quantised weights. They stay packed in memory, and are decoded by the kernels that read them.

#include <array>

#include "kernels/product.h"
#include "kernels/table.h"
#include "language/control.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

/// Code `index` of those that a tensor of bytes holds, low bits first.
Expr packed_code(const Operand& bytes, Expr index, int64_t bits) {
  const int64_t per_byte = 8 / bits;
  return (bytes.at_flat(index / per_byte) >> (index % per_byte * bits)) & ((1 << bits) - 1);
}

/// Sums are float32 at every `accuracy_level`, which only permits less.
void lower_block_product(const Node& node) {
  Planner& planner = node.planner();
  const Attributes& attributes = node.attributes();
  const int64_t bits = attributes.integer("bits", 4);
  const int64_t block = attributes.integer("block_size");
  const Size depth = attributes.integer("K");
  const Size columns = attributes.integer("N");
  attributes.ignore({"accuracy_level", "weight_prepacked"});
  decline_unless(!node.has_input(4), "it does not take g_idx");
  const Operand left = float_input(node, 0);
  const Operand codes = node.input(1);
  const Operand scales = node.input(2);
  const std::optional<Operand> zeros = node.optional_input(3);
  decline_unless(codes.memory() != nullptr && codes.memory()->format == FERRULE_UINT8,
                 "the codes must be a weight or an input");
  const int run = static_cast<int>(32 / bits);
  const Size blocks = groups_of(depth, block);
  const Size words = blocks * (block / run);
  const Size packed_zeros = groups_of(blocks, 8 / bits) * (8 / bits);
  const Shape shape = node.shape();

  const auto load_word = [=](Expr, Expr column, Expr step) {
    const Expr place = column * blocks + step / block;
    Expr zero = 1 << (bits - 1);
    if (zeros) {
      zero = zeros->type() == Type::kF32
                 ? zeros->at_flat(place)
                 : packed_code(*zeros, column * packed_zeros + step / block, bits);
    }
    const Expr scale = scales.at_flat(place);
    const Expr word = codes.memory()->word(column * words + step / run);
    std::vector<Expr> weights;
    for (int index = 0; index < run; ++index) {
      const Expr code = (word >> (index * bits)) & ((1 << bits) - 1);
      weights.push_back((convert(Type::kF32, code) - convert(Type::kF32, zero)) * scale);
    }
    return weights;
  };
  const auto producer = [=, &planner](const Sink& sink) {
    const auto load_left = [&](Expr, Expr row, Expr step) {
      return std::vector{left.at_flat(row * depth + step)};
    };
    const auto write = [&](Expr, Expr row, Expr column, Expr sum) {
      sink.write({shape, row * columns + column}, sum);
    };
    multiply(planner, {1,
                       left.count() / depth,
                       columns,
                       depth,
                       {load_left, true},
                       {load_word, true, run},
                       write});
  };
  const Operand result =
      planner.produce(left.element(), shape, given({left, codes, scales, zeros}), producer);
  const std::optional<Operand> bias = node.optional_input(5);
  const auto formula = [=](const Index& index) {
    return result.at(index) + (bias ? bias->at_flat(index.coordinates.back()) : 0);
  };
  node.derive(given({result, bias}), formula, Recipe::kThoseOfItsShape);
}

void lower_block_gather(const Node& node) {
  const Attributes& attributes = node.attributes();
  const Operand codes = node.input(0);
  const Operand indices = node.input(1);
  const Operand scales = node.input(2);
  const std::optional<Operand> zeros = node.optional_input(3);
  const int gathered = resolve_axis(attributes.integer("gather_axis"), codes.rank());
  const int quantized = resolve_axis(attributes.integer("quantize_axis", 1), codes.rank());
  const int64_t block = attributes.integer("block_size", 128);
  const int64_t bits = attributes.integer("bits", 4);
  const bool is_packed = codes.element() == FERRULE_UINT8;

  const auto code_at = [=](const Operand& table, Coordinates place) {
    if (!is_packed) {
      return table.at(place);
    }
    const Expr column = place.back();
    place.back() = column / (8 / bits);
    return (table.at(place) >> (column % (8 / bits) * bits)) & ((1 << bits) - 1);
  };
  node.derive(given({codes, indices, scales, zeros}), [=](const Index& index) {
    Coordinates from = index.coordinates;
    const auto first = from.begin() + gathered;
    const Expr row = indices.at(Coordinates(first, first + indices.rank()));
    const Expr rows = convert(row.type(), codes.shape()[gathered]);
    const Expr is_valid = row >= -rows && row < rows;
    from.insert(from.erase(first, first + indices.rank()),
                convert(Type::kI32, choose(row < 0, sum(row, rows), row)));
    const auto decoded = [&] {
      Coordinates of_block = from;
      of_block[quantized] = from[quantized] / block;
      const Expr zero = zeros ? code_at(*zeros, of_block) : is_packed ? 1 << (bits - 1) : 0;
      return convert(Type::kF32, code_at(codes, from) - zero) * scales.at(of_block);
    };
    return when(is_valid, decoded, 0.0);
  });
}

/// Reads the scale or the zero point that belongs to an element: the tensor's, an axis's or a
/// block's.
auto parameter_reader(const Node& node) {
  const int rank = node.input(0).rank();
  const int axis = resolve_axis(node.attributes().integer("axis", 1), rank);
  const int64_t block = node.attributes().integer("block_size");
  node.attributes().ignore({"output_dtype", "saturate"});
  const bool is_single = node.input(1).count().is(1);
  decline_unless(is_single || node.input(1).count().known(),
                 "the number of scales is not known before it runs");
  decline_unless(is_single || (axis >= 0 && axis < rank), "the axis is out of range");
  return [=](const Operand& parameter, const Index& index) {
    if (is_single || block == 0) {
      return parameter.at_flat(is_single ? 0 : index.coordinates[axis]);
    }
    Coordinates place = index.coordinates;
    place[axis] = place[axis] / block;
    return parameter.at(place);
  };
}

void lower_dequantize(const Node& node) {
  const Operand codes = node.input(0);
  const Operand scales = float_input(node, 1);
  const std::optional<Operand> zeros = node.optional_input(2);
  decline_unless(codes.type() == Type::kI32, "it dequantises only integers");
  const auto parameter = parameter_reader(node);
  node.view(given({codes, scales, zeros}), [=](const Index& index) {
    const Expr zero = convert(Type::kF32, zeros ? parameter(*zeros, index) : 0);
    return (convert(Type::kF32, codes.at(index)) - zero) * parameter(scales, index);
  });
}

}  // namespace

OperatorTable quantized_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"com.microsoft.MatMulNBits", lower_block_product},
      {"com.microsoft.GatherBlockQuantized", lower_block_gather},
      {"DequantizeLinear", lower_dequantize},
  });
  return kTable;
}

}  // namespace ferrule::gpu
