// Pack and Unpack: lines of small codes to streams of bits and back, least significant first.

#include <algorithm>
#include <array>
#include <bit>

#include "ops/operator.h"
#include "support/integers.h"

namespace ferrule {
namespace {

constexpr ElementSet kWords = {ElementType::kUint8, ElementType::kUint32};

/// Codes are stored in groups, each as the number that has them for its digits.
struct Grouping {
  explicit Grouping(const Attributes& attributes) {
    const bool grouped = attributes.has("radix") || attributes.has("group_size");
    require(attributes.has("bits") != grouped, "needs either bits, or radix and group_size");
    const int64_t code_bits = attributes.integer("bits", 1);
    require(code_bits >= 1 && code_bits <= 8, "bits should be 1 to 8, but is {}", code_bits);
    radix = grouped ? attributes.integer("radix") : 1 << code_bits;
    digits = grouped ? attributes.integer("group_size") : 1;
    require(radix >= 2 && radix <= 256, "radix should be 2 to 256, but is {}", radix);
    require(digits >= 1, "group_size should be positive, but is {}", digits);
    for (int64_t digit = 0; digit < digits; ++digit) {
      limit = checked_multiply(limit, radix).value_or(0);
      require(limit != 0, "{} digits of radix {} do not fit in an int64", digits, radix);
    }
    bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(limit - 1)));
  }

  Dim words_for(const Dim& codes, ElementType word) const {
    return ceil_div(ceil_div(codes, digits) * bits, element_info(word).bits);
  }

  int64_t radix;
  int64_t digits;
  int64_t limit = 1;  ///< Every group is below this.
  int bits;           ///< Of a group.
};

/// The elements along one axis.
template <typename T>
struct Line {
  T* first;
  int64_t stride;
  int64_t length;

  T& operator[](int64_t position) const { return first[position * stride]; }
};

/// A position in the bits of a line of words.
template <typename Word>
class BitCursor {
 public:
  explicit BitCursor(Line<Word> words) : words_(words) {}

  /// The rest of the last word that is written is zero.
  void write(uint64_t value, int bits) {
    for_each_piece(bits, [&](Word& word, int shift, int done) {
      word = static_cast<Word>((shift == 0 ? 0 : word) | value >> done << shift);
    });
  }

  uint64_t read(int bits) {
    uint64_t value = 0;
    for_each_piece(bits,
                   [&](uint64_t word, int shift, int done) { value |= word >> shift << done; });
    return value & ((uint64_t{1} << bits) - 1);
  }

 private:
  /// Calls `body(word, first bit in the word, bits so far)` for each word that the bits touch.
  template <typename Body>
  void for_each_piece(int bits, Body body) {
    constexpr int kWordBits = 8 * sizeof(Word);
    for (int done = 0; done < bits;) {
      const auto shift = static_cast<int>(position_ % kWordBits);
      const int taken = std::min(bits - done, kWordBits - shift);
      body(words_[position_ / kWordBits], shift, done);
      position_ += taken;
      done += taken;
    }
  }

  Line<Word> words_;
  uint64_t position_ = 0;
};

/// Calls `body(codes, cursor)` for each line of codes and the words that hold it, in parallel.
template <typename Body>
void for_each_line(Team& team, const Tensor& codes, const Tensor& words, int64_t axis, Body body) {
  const AxisSplit split = split_at(codes.shape(), resolve_axis(axis, codes.rank()));
  dispatch<kWords>(words.element(), [&]<typename Word>() {
    team.for_range(split.outer * split.inner, 8 * split.length, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        const auto line = [&]<typename T>(T* data, int64_t length) {
          const int64_t column = index % split.inner;
          return Line<T>{data + (index - column) * length + column, split.inner, length};
        };
        body(line(codes.data<uint8_t>(), split.length),
             BitCursor(line(words.data<Word>(), words.dimension(axis))));
      }
    });
  });
}

class Pack final : public Operator {
 public:
  explicit Pack(const Attributes& attributes)
      : grouping_(attributes),
        axis_(attributes.integer("axis", -1)),
        word_(element_type_numbered(
            attributes.integer("output_type", static_cast<int64_t>(ElementType::kUint8)))) {
    require(kWords.has(word_), "output_type should be one of {}, but is {}", kWords, word_);
  }

  void infer(InferContext& node) const override {
    node.output(0).element = word_;
    Dims shape = node.shape(0);
    Dim& length = shape[resolve_axis(axis_, shape.size())];
    length = grouping_.words_for(length, word_);
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const auto pack = [grouping = grouping_](Line<uint8_t> codes, auto cursor) {
      for (int64_t first = 0; first < codes.length; first += grouping.digits) {
        uint64_t group = 0;
        for (int64_t at = std::min(first + grouping.digits, codes.length); at-- > first;) {
          const int code = codes[at];
          require(code < grouping.radix, "code {} is not below {}", code, grouping.radix);
          group = group * grouping.radix + code;
        }
        cursor.write(group, grouping.bits);
      }
    };
    for_each_line(node.team(), node.input(0), node.output(0), axis_, pack);
  }

 private:
  Grouping grouping_;
  int64_t axis_;
  ElementType word_;
};

class Unpack final : public Operator {
 public:
  explicit Unpack(const Attributes& attributes)
      : grouping_(attributes), axis_(attributes.integer("axis", -1)) {}

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kUint8;
    node.require_element(1, kIndices);
    Dims shape = node.shape(0);
    Dim& length = shape[resolve_axis(axis_, shape.size())];
    node.shape(1, 0);
    const Dim count = node.fact(1).integers() ? node.integers(1)[0] : Dim::unknown();
    const Dim words = grouping_.words_for(count, node.input(0).element);
    require(compatible(words, length) && words.is_known() == count.is_known(),
            "{} codes take {} words, but axis {} of shape {} has {}", count, words, axis_,
            node.shape(0), length);
    length = count;
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const auto unpack = [grouping = grouping_](Line<uint8_t> codes, auto cursor) {
      for (int64_t at = 0; at < codes.length;) {
        auto group = static_cast<int64_t>(cursor.read(grouping.bits));
        require(group < grouping.limit, "group {} is not below {}", group, grouping.limit);
        for (int64_t digit = 1; digit < grouping.digits && at < codes.length; ++digit) {
          codes[at++] = group % grouping.radix;
          group /= grouping.radix;
        }
        if (at < codes.length) {  // The top digit needs no division.
          codes[at++] = group;
        }
      }
    };
    for_each_line(node.team(), node.output(0), node.input(0), axis_, unpack);
  }

 private:
  Grouping grouping_;
  int64_t axis_;
};

}  // namespace

OperatorTable pack_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Pack", .create = make<Pack>, .elements = {ElementType::kUint8}},
      {.name = "Unpack",
       .create = make<Unpack>,
       .inputs = {2, 2},
       .elements = kWords,
       .sizes_from = {1}},
  });
  return kTable;
}

}  // namespace ferrule
