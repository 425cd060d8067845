#include "kernels/kernels.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fork.h"
#include "base/system.h"
#include "kernels/internal/primitives.h"

namespace ferrule::kernels {

// One for each copy of simd/primitives.cpp.
namespace avx512 {
extern const Primitives kPrimitives;
}
namespace avx2 {
extern const Primitives kPrimitives;
}
namespace ssse3 {
extern const Primitives kPrimitives;
}
namespace baseline {
extern const Primitives kPrimitives;
}

namespace {

#if defined(__x86_64__) && !defined(FERRULE_ONE_INSTRUCTION_SET)

// A processor that can run one of these can run those after it.
constexpr Kernels kCompiled[] = {{"avx512", avx512::kPrimitives},
                                 {"avx2", avx2::kPrimitives},
                                 {"ssse3", ssse3::kPrimitives},
                                 {"baseline", baseline::kPrimitives}};

size_t first_supported() {
  __builtin_cpu_init();
  const bool has_ssse3 = __builtin_cpu_supports("ssse3");
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (has_avx2) {
    return has_avx512 ? 0 : 1;
  }
  return has_ssse3 ? 2 : 3;
}

#else

#if defined(__aarch64__)
constexpr Kernels kCompiled[] = {{"neon", baseline::kPrimitives}};
#else
constexpr Kernels kCompiled[] = {{"baseline", baseline::kPrimitives}};
#endif

size_t first_supported() {
  return 0;
}

#endif

const Kernels& choose_kernels() {
  const auto forced = environment_variable("FERRULE_ISA");
  try {
    return forced ? kernels_named(*forced) : available_kernels().front();
  } catch (const Error& error) {
    throw error.within("FERRULE_ISA");
  }
}

}  // namespace

std::span<const Kernels> available_kernels() {
  return std::span(kCompiled).subspan(first_supported());
}

const Kernels& kernels_named(std::string_view name) {
  const auto has_name = [&](const Kernels& kernels) {
    return std::equal(name.begin(), name.end(), kernels.name.begin(), kernels.name.end(),
                      [](unsigned char given, char own) { return std::tolower(given) == own; });
  };
  std::vector<std::string> choices;
  for (const Kernels& kernels : available_kernels()) {
    if (has_name(kernels)) {
      return kernels;
    }
    choices.emplace_back(kernels.name);
  }
  if (std::any_of(std::begin(kCompiled), std::end(kCompiled), has_name)) {
    refuse("this processor cannot run the instruction set \"{}\"; it can run {}", name,
           quoted_list(choices));
  }
  fail(ErrorCode::kInvalidArgument, "unknown instruction set \"{}\"; this processor can run {}",
       name, quoted_list(choices));
}

const Kernels& active_kernels() {
  const DelayFork whole;  // A child would wait for ever for a choice that its parent had begun.
  static const Kernels& active = choose_kernels();
  return active;
}

}  // namespace ferrule::kernels
