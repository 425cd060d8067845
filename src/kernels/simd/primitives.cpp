#include "kernels/internal/primitives.h"

#include "kernels/simd/block_multiply.h"
#include "kernels/simd/block_rounding.h"
#include "kernels/simd/depthwise.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/multiply.h"
#include "kernels/simd/narrow_weights.h"
#include "kernels/simd/quantization.h"
#include "kernels/simd/rows.h"
#include "kernels/simd/shared_keys.h"
#include "kernels/simd/transposition.h"
#include "kernels/simd/windows.h"
#include "kernels/simd/winograd.h"

namespace ferrule::kernels::FERRULE_ISA {

extern constinit const Primitives kPrimitives = {
    .lanes = kLanes,
    .panel_width = kPanelWidth,
    .panel_depth = kPanelDepth,
    .widens_weights = kWidensWeights,
    .multiply = multiply_floats<>,
    .round_to_bytes = round_to_bytes,
    .multiply_blocks = multiply_blocks<FloatRows>,
    .decode_panel = decode_panel,
    .quantize_panel = quantize_panel,
    .transpose = transpose,
    .fill_panel = fill_panel,
    .depthwise = depthwise,
    .winograd2 = kWinogradTransforms<Winograd2>,
    .winograd4 = kWinogradTransforms<Winograd4>,
    .max_pool = max_pool,
    .average_pool = average_pool,
    .fold_columns = fold_columns,
    .activate = activate,
    .combine = combine,
    .quantize = quantize,
    .dequantize = dequantize,
    .quantize_and_back = quantize_and_back,
    .extent = extent,
    .rescale = rescale,
    .softmax = softmax,
    .log_softmax = log_softmax,
    .softmax_steps = softmax_steps,
    .score_keys = score_keys,
    .mix_values = mix_values,
    .normalize = normalize,
};

}  // namespace ferrule::kernels::FERRULE_ISA
