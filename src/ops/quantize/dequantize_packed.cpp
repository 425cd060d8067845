// Decodes a tensor that is stored in the blocks of a GGUF format.

#include <array>

#include "ops/elementwise/convert.h"
#include "ops/operator.h"
#include "ops/quantize/gguf_blocks.h"

namespace ferrule {
namespace {

class DequantizePacked final : public Operator {
 public:
  explicit DequantizePacked(const Attributes& attributes)
      : format_(find_block_format(attributes.string("format"))),
        shape_(attributes.integers("shape")),
        output_(element_type_numbered(
            attributes.integer("output_dtype", static_cast<int64_t>(ElementType::kFloat32)))) {
    constexpr ElementSet kOutputs =
        kFloats | ElementSet{ElementType::kFloat16, ElementType::kBfloat16};
    if (format_ == nullptr) {
      refuse("there is no format \"{}\"", attributes.string("format"));
    }
    require(kOutputs.has(output_), "output_dtype should be one of {}, but is {}", kOutputs,
            output_);
    require(!shape_.empty() && shape_.back() % format_->elements == 0,
            "shape {} should end in a multiple of {}, the size of a block", shape_,
            format_->elements);
    blocks_ = element_count(shape_) / format_->elements;
  }

  void infer(InferContext& node) const override {
    node.output(0) = {output_, to_dims(shape_)};
    const Dim& bytes = node.shape(0, 1)[0];
    require(compatible(bytes, blocks_ * format_->bytes), "shape {} takes {} bytes in {}, not {}",
            shape_, blocks_ * format_->bytes, format_->name, bytes);
  }

  void run(RunContext& node) const override {
    const uint8_t* input = node.input(0).data<uint8_t>();
    std::byte* output = node.output(0).raw();
    const size_t decoded_bytes = format_->elements * element_size(output_);
    node.team().for_range(blocks_, 4 * format_->elements, [&](int64_t begin, int64_t end) {
      std::array<float, kMostBlockElements> values;
      for (int64_t block = begin; block < end; ++block) {
        format_->decode(input + block * format_->bytes, values.data());
        convert(ElementType::kFloat32, values.data(), output_, output + block * decoded_bytes,
                format_->elements);
      }
    });
  }

 private:
  const BlockFormat* format_;
  Shape shape_;
  ElementType output_;
  int64_t blocks_;
};

}  // namespace

OperatorTable dequantize_packed_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "DequantizePacked",
       .create = make<DequantizePacked>,
       .elements = {ElementType::kUint8}},
  });
  return kTable;
}

}  // namespace ferrule
