// Looks up the rows of a table that is quantised in blocks, and decodes only those.

#include <algorithm>
#include <array>

#include "ops/movement/arguments.h"
#include "ops/operator.h"
#include "ops/quantize/blocks.h"
#include "ops/quantize/granularity.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// Codes of uint8 are packed along the last axis. Those of int4 and uint4 are elements.
class GatherBlockQuantized final : public Operator, BlockGatherInput {
 public:
  explicit GatherBlockQuantized(const Attributes& attributes) : settings_(attributes) {}

  void infer(InferContext& node) const override {
    const ElementType element = node.input(kCodes).element;
    node.output(0).element = node.input(kScales).element;
    node.require_element(kIndices, ferrule::kIndices);
    node.require_element(kScales,
                         {ElementType::kFloat32, ElementType::kFloat16, ElementType::kBfloat16});
    node.require_element(kZeroPoints, {element});
    Dims table = node.shape(kCodes);
    const size_t gathered = resolve_axis(settings_.gather_axis, table.size());
    const size_t quantized = resolve_axis(settings_.quantize_axis, table.size());
    const int64_t per_element = codes_per_element(element);
    if (per_element > 1 && (gathered == quantized || quantized + 1 != table.size())) {
      refuse("packed codes must be quantised along the last axis, and gathered along another");
    }
    table.back() = table.back() * per_element;
    const Dims& indices = node.shape(kIndices);
    Dims result = table;
    result.insert(result.erase(result.begin() + static_cast<int64_t>(gathered)), indices.begin(),
                  indices.end());
    node.output(0).shape = result;

    Dims blocks = table;
    blocks[quantized] = ceil_div(blocks[quantized], settings_.block);
    require(compatible(node.shape(kScales), blocks), "the scales should have shape {}, but have {}",
            blocks, node.shape(kScales));
    blocks.back() = ceil_div(blocks.back(), per_element);
    if (node.has_input(kZeroPoints)) {
      require(compatible(node.shape(kZeroPoints), blocks),
              "the zero points should have shape {}, but have {}", blocks, node.shape(kZeroPoints));
    }
  }

  void run(RunContext& node) const override {
    Shape table = node.input(kCodes).shape();
    table.back() *= codes_per_element(node.input(kCodes).element());
    const AxisSplit split = split_at(table, resolve_axis(settings_.gather_axis, table.size()));
    const ScaleMap map(split_at(table, resolve_axis(settings_.quantize_axis, table.size())),
                       settings_.block);
    const Indices indices(node.input(kIndices));
    const int64_t count = node.input(kIndices).size();
    node.team().for_range(split.outer * count, 8 * split.inner, [&](int64_t begin, int64_t end) {
      for (int64_t slice = begin; slice < end; ++slice) {
        float* output = node.output(0).data<float>() + slice * split.inner;
        const int64_t index = indices[slice % count];
        if (index < -split.length || index >= split.length) {
          std::fill_n(output, split.inner, 0.0F);
          continue;
        }
        const int64_t first =
            (slice / count * split.length + resolve_index(index, split.length)) * split.inner;
        map.for_each_run(first, first + split.inner, [&](const ScaleMap::Run& run) {
          decode(node, run, output + (run.first - first));
        });
      }
    });
  }

 private:
  int64_t codes_per_element(ElementType element) const {
    return element == ElementType::kUint8 ? 8 / settings_.bits : 1;
  }

  int code_at(const Tensor& codes, int64_t index) const {
    const uint8_t* bytes = codes.raw<uint8_t>();
    switch (codes.element()) {
      case ElementType::kInt4: return ((bytes[index] & 15) ^ 8) - 8;
      case ElementType::kUint4: return bytes[index] & 15;
      default: return packed_code(bytes, index, settings_.bits);
    }
  }

  int zero_point(const RunContext& node, int64_t block) const {
    const ElementType element = node.input(kCodes).element();
    if (!node.has_input(kZeroPoints)) {
      return element == ElementType::kUint8 ? 1 << (settings_.bits - 1) : 0;
    }
    const int64_t blocks = node.input(kScales).dimension(-1);
    const int64_t stride = round_up(blocks, codes_per_element(element));
    return code_at(node.input(kZeroPoints), block / blocks * stride + block % blocks);
  }

  void decode(const RunContext& node, const ScaleMap::Run& run, float* output) const {
    const Tensor& codes = node.input(kCodes);
    const float* scales = node.input(kScales).data<float>();
    int zero = zero_point(node, run.scale);
    for (int64_t index = 0; index < run.length; ++index) {
      const int64_t block = run.scale + (run.consecutive ? index : 0);
      zero = run.consecutive ? zero_point(node, block) : zero;
      output[index] = static_cast<float>(code_at(codes, run.first + index) - zero) * scales[block];
    }
  }

  BlockGatherSettings settings_;
};

}  // namespace

OperatorTable block_gather_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = kBlockGather,
       .create = make<GatherBlockQuantized>,
       .inputs = {3, 4},
       .elements = {ElementType::kUint8, ElementType::kInt4, ElementType::kUint4}},
  });
  return kTable;
}

}  // namespace ferrule
