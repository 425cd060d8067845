#include "kernels/internal/primitives.h"
#include "kernels/simd/block_integers.h"
#include "kernels/simd/integer_multiply.h"

namespace ferrule::kernels::FERRULE_ISA {

extern constinit const IntegerPrimitives kIntegerPrimitives = {
    .codes_in_word = kHasDotProducts ? 4 : 2,
    .input_bias = kDotBias,
    .prepare_codes = prepare_codes,
    .multiply = multiply_panels<IntegerElements>,
    .take_weight_zeros = take_weight_zeros,
    .multiply_blocks = multiply_blocks<RoundedRows>,
};

}  // namespace ferrule::kernels::FERRULE_ISA
