#pragma once

namespace ferrule {

/// The instructions that this processor has and that the system lets programs use.
struct Processor {
  bool ssse3 = false;
  bool avx2 = false;  ///< With FMA and BMI2.
  bool avx2_vnni = false;
  bool avx512 = false;  ///< With VL, DQ and BW.
  bool avx512_vnni = false;
  bool neon_dot = false;
};

Processor this_processor();

}  // namespace ferrule
