// The comment on a decoder lists the fields of its block in order, with their sizes in bytes. `d`
// is the block's scale and `m` its offset, both float16 unless said.

#include "ops/quantize/gguf_blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "ops/quantize/gguf_grids.h"
#include "support/narrow_float.h"

namespace ferrule {
namespace {

using Bytes = const uint8_t*;

/// Field `index` of a little-endian stream of `bits`-bit fields. None may span more than 2 bytes.
int field(Bytes bytes, int bits, int index) {
  const int shift = index * bits % 8;
  const Bytes first = bytes + index * bits / 8;
  const int window = shift + bits > 8 ? first[0] | first[1] << 8 : first[0];
  return window >> shift & ((1 << bits) - 1);
}

/// Field `index` where each `kWidth` bytes hold their lowest fields first, then their next lowest.
template <int kBits, int kWidth>
int planar(Bytes bytes, int index) {
  constexpr int kPerGroup = kWidth * 8 / kBits;
  const int plane = index % kPerGroup / kWidth;
  return bytes[index / kPerGroup * kWidth + index % kWidth] >> (plane * kBits) & ((1 << kBits) - 1);
}

float half(Bytes bytes) {
  return kFloat16Format.decode(field(bytes, 16, 0));
}

/// Sets element `i` to `code(i)` times the scale of its group, plus the group's offset.
template <int kGroups, int kSize, typename Scale, typename Code, typename Offset>
void fill(float* y, Scale scale, Code code, Offset offset) {
  for (int group = 0; group < kGroups; ++group) {
    const float factor = scale(group);
    const float addend = offset(group);
    for (int i = group * kSize; i < (group + 1) * kSize; ++i) {
      y[i] = factor * static_cast<float>(code(i)) + addend;
    }
  }
}

auto every(float value) {
  return [value](int /*group*/) { return value; };
}

/// As above, without offsets: adding -0 changes nothing.
template <int kGroups, int kSize, typename Scale, typename Code>
void fill(float* y, Scale scale, Code code) {
  fill<kGroups, kSize>(y, scale, code, every(-0.0F));
}

auto signed_bytes(Bytes bytes) {
  return [bytes](int i) { return static_cast<int8_t>(bytes[i]); };
}

/// d, codes 16.
void q4_0(Bytes b, float* y) {
  fill<1, 32>(y, every(half(b)), [=](int i) { return planar<4, 16>(b + 2, i) - 8; });
}

/// d, m, codes 16.
void q4_1(Bytes b, float* y) {
  const auto code = [=](int i) { return planar<4, 16>(b + 4, i); };
  fill<1, 32>(y, every(half(b)), code, every(half(b + 2)));
}

/// Fifth bits 4, low bits 16.
int five_bits(Bytes b, int i) {
  return field(b, 1, i) << 4 | planar<4, 16>(b + 4, i);
}

/// d, codes 20.
void q5_0(Bytes b, float* y) {
  fill<1, 32>(y, every(half(b)), [=](int i) { return five_bits(b + 2, i) - 16; });
}

/// d, m, codes 20.
void q5_1(Bytes b, float* y) {
  const auto code = [=](int i) { return five_bits(b + 4, i); };
  fill<1, 32>(y, every(half(b)), code, every(half(b + 2)));
}

/// d, codes 32.
void q8_0(Bytes b, float* y) {
  fill<1, 32>(y, every(half(b)), signed_bytes(b + 2));
}

/// d, a sum 2, codes 32.
void q8_1(Bytes b, float* y) {
  fill<1, 32>(y, every(half(b)), signed_bytes(b + 4));
}

/// d as float32, codes 256, sums 32.
void q8_k(Bytes b, float* y) {
  const uint32_t bits = field(b, 16, 0) | static_cast<uint32_t>(field(b, 16, 1)) << 16;
  fill<1, 256>(y, every(std::bit_cast<float>(bits)), signed_bytes(b + 4));
}

/// d, signs 16.
void q1_0(Bytes b, float* y) {
  fill<1, 128>(y, every(half(b)), [=](int i) { return 2 * field(b + 2, 1, i) - 1; });
}

/// d, codes 16.
void q2_0(Bytes b, float* y) {
  fill<1, 64>(y, every(half(b)), [=](int i) { return field(b + 2, 2, i) - 1; });
}

/// Scales and offsets 16, codes 64, d, m.
void q2_k(Bytes b, float* y) {
  const auto scale = [=](int group) { return half(b + 80) * (b[group] & 15); };
  const auto offset = [=](int group) { return -half(b + 82) * (b[group] >> 4); };
  const auto code = [=](int i) { return planar<2, 32>(b + 16, i); };
  fill<16, 16>(y, scale, code, offset);
}

/// Third bits 32, low bits 64, low bits of scales 8, high bits of scales 4, d.
void q3_k(Bytes b, float* y) {
  const auto scale = [=](int group) {
    return half(b + 108) * ((planar<2, 4>(b + 104, group) << 4 | planar<4, 8>(b + 96, group)) - 32);
  };
  fill<16, 16>(y, scale,
               [=](int i) { return (planar<1, 32>(b, i) << 2 | planar<2, 32>(b + 32, i)) - 4; });
}

/// d, m, 6-bit scales and offsets 12. Those of the first four groups are the low bits of the first
/// eight bytes, whose top bits belong to the last four groups.
template <typename Code>
void fill_six_bit_scaled(Bytes b, float* y, Code code) {
  const auto six_bits = [=](int which, int group) {
    const int byte = b[4 + 4 * which + group % 4];
    return group < 4 ? byte & 63 : byte >> 6 << 4 | field(b + 8 + group, 4, which);
  };
  const auto scale = [=](int group) { return half(b) * six_bits(0, group); };
  fill<8, 32>(y, scale, code, [=](int group) { return -half(b + 2) * six_bits(1, group); });
}

/// Scales 16, codes 128.
void q4_k(Bytes b, float* y) {
  fill_six_bit_scaled(b, y, [=](int i) { return planar<4, 32>(b + 16, i); });
}

/// Scales 16, fifth bits 32, low bits 128.
void q5_k(Bytes b, float* y) {
  fill_six_bit_scaled(
      b, y, [=](int i) { return planar<1, 32>(b + 16, i) << 4 | planar<4, 32>(b + 48, i); });
}

/// Low bits 128, high bits 64, signed scales 16, d.
void q6_k(Bytes b, float* y) {
  const auto scale = [=](int group) { return half(b + 208) * signed_bytes(b + 192)(group); };
  fill<16, 16>(y, scale,
               [=](int i) { return (planar<2, 32>(b + 128, i) << 4 | planar<4, 64>(b, i)) - 32; });
}

/// Bytes of five ternary digits 32 and 16, of four digits 4, d. A byte is a fraction of 256, read
/// in base 3 from the top.
void tq1_0(Bytes b, float* y) {
  static constexpr std::array<int, 5> kPowers = {1, 3, 9, 27, 81};
  const auto digit = [](Bytes bytes, int width, int i) {
    return static_cast<uint8_t>(bytes[i % width] * kPowers[i / width]) * 3 / 256 - 1;
  };
  fill<1, 256>(y, every(half(b + 52)), [=](int i) {
    return i < 160   ? digit(b, 32, i)
           : i < 240 ? digit(b + 32, 16, i - 160)
                     : digit(b + 48, 4, i - 240);
  });
}

/// Codes 64, d.
void tq2_0(Bytes b, float* y) {
  fill<1, 256>(y, every(half(b + 64)), [=](int i) { return planar<2, 32>(b, i) - 1; });
}

/// Twice the value of an E2M1 code, as an integer, so without a negative zero.
int doubled_e2m1(int code) {
  return static_cast<int>(2 * kE2M1Format.decode(code));
}

/// An E8M0 scale whose top code is a number too, codes 16.
void mxfp4(Bytes b, float* y) {
  fill<1, 32>(y, every(std::ldexp(0.5F, b[0] - 127)),
              [=](int i) { return doubled_e2m1(planar<4, 16>(b + 1, i)); });
}

/// Unsigned E4M3 scales 4, codes 32. The scale 0x7f is zero, and no scale is NaN.
void nvfp4(Bytes b, float* y) {
  constexpr FloatFormat kScale = {4, 3, 7, FloatFormat::kFinite};
  const auto scale = [=](int group) {
    return b[group] == 0x7f ? 0 : kScale.decode(b[group] & 0x7f) / 2;
  };
  fill<4, 16>(y, scale, [=](int i) { return doubled_e2m1(planar<4, 8>(b + 4, i)); });
}

int uneven_level(Bytes codes, int i) {
  static constexpr std::array<int8_t, 16> kLevels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                     1,    13,   25,  38,  53,  69,  89,  113};
  return kLevels[planar<4, 16>(codes, i)];
}

/// d, codes 16.
void iq4_nl(Bytes b, float* y) {
  fill<1, 32>(y, every(half(b)), [=](int i) { return uneven_level(b + 2, i); });
}

/// d, high bits of scales 2, low bits of scales 4, codes 128.
void iq4_xs(Bytes b, float* y) {
  const auto scale = [=](int group) {
    return half(b) * ((field(b + 2, 2, group) << 4 | field(b + 4, 4, group)) - 32);
  };
  fill<8, 32>(y, scale, [=](int i) { return uneven_level(b + 8, i); });
}

// The remaining formats store, for each 4 or 8 elements, the number of a point in a grid.

/// 1 or -1 for element `i`, from seven sign bits for each eight elements. The eighth makes the
/// number of minus signs even.
int even_sign(unsigned seven_bits, int i) {
  const unsigned signs = seven_bits | (std::popcount(seven_bits) & 1) << 7;
  return (signs >> (i % 8) & 1) != 0 ? -1 : 1;
}

int stored_sign(Bytes signs, int i) {
  return 1 - 2 * field(signs, 1, i);
}

float odd_scale(float d, int code) {
  return d * static_cast<float>(2 * code + 1);
}

int iq2_level(uint16_t point, int i) {
  static constexpr std::array<int, 4> kLevels = {8, 25, 43, 0};
  return kLevels[point >> (2 * (i % 8)) & 3];
}

int iq3_digit(uint16_t point, int i) {
  return point >> (4 * (i % 4)) & 7;
}

float iq1_level(uint16_t point, int i, int shifts_down) {
  static constexpr std::array<float, 4> kLevels = {0, 1, -1, 0};
  return kLevels[point >> (2 * (i % 8)) & 3] + (shifts_down != 0 ? -0.125F : 0.125F);
}

/// d, then for each 32 elements: points 4, and 4 bytes with four 7-bit signs under a 4-bit scale.
void iq2_xxs(Bytes b, float* y) {
  const auto scale = [=](int group) { return odd_scale(half(b), b[9 + 8 * group] >> 4) / 8; };
  fill<8, 32>(y, scale, [=](int i) {
    const Bytes group = b + 2 + i / 32 * 8;
    const int row = i % 32 / 8;
    return iq2_level(kIq2XxsGrid[group[row]], i) * even_sign(field(group + 4, 7, row), i);
  });
}

/// d, 9-bit points under 7-bit signs 64, scales 8.
void iq2_xs(Bytes b, float* y) {
  const auto scale = [=](int group) { return odd_scale(half(b), field(b + 66, 4, group)) / 8; };
  fill<16, 16>(y, scale, [=](int i) {
    const int word = field(b + 2, 16, i / 8);
    return iq2_level(kIq2XsGrid[word & 511], i) * even_sign(word >> 9, i);
  });
}

/// d, low bits of points 32, signs 32, high bits of points 8, scales 8.
void iq2_s(Bytes b, float* y) {
  const auto scale = [=](int group) { return odd_scale(half(b), field(b + 74, 4, group)) / 8; };
  fill<16, 16>(y, scale, [=](int i) {
    const int point = field(b + 66, 2, i / 8) << 8 | b[2 + i / 8];
    return iq2_level(kIq2SGrid[point], i) * stored_sign(b + 34, i);
  });
}

/// d, points 64, then for each 32 elements 4 bytes with four 7-bit signs under a 4-bit scale.
void iq3_xxs(Bytes b, float* y) {
  static constexpr std::array<int, 8> kLevels = {4, 12, 20, 28, 36, 44, 52, 62};
  const auto scale = [=](int group) { return odd_scale(half(b), b[69 + 4 * group] >> 4) / 4; };
  fill<8, 32>(y, scale, [=](int i) {
    return kLevels[iq3_digit(kIq3XxsGrid[b[2 + i / 4]], i)] *
           even_sign(field(b + 66 + i / 32 * 4, 7, i % 32 / 8), i);
  });
}

/// d, low bits of points 64, high bits of points 8, signs 32, scales 4.
void iq3_s(Bytes b, float* y) {
  const auto scale = [=](int group) { return odd_scale(half(b), field(b + 106, 4, group)); };
  fill<8, 32>(y, scale, [=](int i) {
    const int point = field(b + 66, 1, i / 4) << 8 | b[2 + i / 4];
    return (2 * iq3_digit(kIq3SGrid[point], i) + 1) * stored_sign(b + 74, i);
  });
}

/// d, low bits of points 32, then for each 32 elements 2 bytes: the top 3 bits of four points, a
/// 3-bit scale and the direction of a shift.
void iq1_s(Bytes b, float* y) {
  const auto scale = [=](int group) { return odd_scale(half(b), field(b + 34 + 2 * group, 3, 4)); };
  fill<8, 32>(y, scale, [=](int i) {
    const Bytes extra = b + 34 + i / 32 * 2;
    const int point = field(extra, 3, i % 32 / 8) << 8 | b[2 + i / 8];
    return iq1_level(kIq1Grid[point], i, extra[1] >> 7);
  });
}

/// Low bits of points 32, their top 3 bits under the direction of a shift 16, then four times 2
/// bytes: four 3-bit scales under 4 bits of d.
void iq1_m(Bytes b, float* y) {
  uint32_t d = 0;
  for (int word = 0; word < 4; ++word) {
    d |= b[49 + 2 * word] >> 4 << (4 * word);
  }
  const auto scale = [=](int group) {
    return odd_scale(kFloat16Format.decode(d), field(b + 48 + group / 4 * 2, 3, group % 4));
  };
  fill<16, 16>(y, scale, [=](int i) {
    const int extra = field(b + 32, 4, i / 8);
    return iq1_level(kIq1Grid[(extra & 7) << 8 | b[i / 8]], i, extra >> 3);
  });
}

// clang-format off
constexpr auto kFormats = std::to_array<BlockFormat>({
    {"gguf:q1_0", 128, 18, q1_0},       {"gguf:q2_0", 64, 18, q2_0},
    {"gguf:q4_0", 32, 18, q4_0},        {"gguf:q4_1", 32, 20, q4_1},
    {"gguf:q5_0", 32, 22, q5_0},        {"gguf:q5_1", 32, 24, q5_1},
    {"gguf:q8_0", 32, 34, q8_0},        {"gguf:q8_1", 32, 36, q8_1},
    {"gguf:q2_k", 256, 84, q2_k},       {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, q4_k},      {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},      {"gguf:q8_k", 256, 292, q8_k},
    {"gguf:tq1_0", 256, 54, tq1_0},     {"gguf:tq2_0", 256, 66, tq2_0},
    {"gguf:mxfp4", 32, 17, mxfp4},      {"gguf:nvfp4", 64, 36, nvfp4},
    {"gguf:iq1_s", 256, 50, iq1_s},     {"gguf:iq1_m", 256, 56, iq1_m},
    {"gguf:iq2_xxs", 256, 66, iq2_xxs}, {"gguf:iq2_xs", 256, 74, iq2_xs},
    {"gguf:iq2_s", 256, 82, iq2_s},     {"gguf:iq3_xxs", 256, 98, iq3_xxs},
    {"gguf:iq3_s", 256, 110, iq3_s},    {"gguf:iq4_nl", 32, 18, iq4_nl},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
});
// clang-format on

}  // namespace

const BlockFormat* find_block_format(std::string_view name) {
  const auto* format = std::ranges::find(kFormats, name, &BlockFormat::name);
  return format != kFormats.end() ? format : nullptr;
}

}  // namespace ferrule
