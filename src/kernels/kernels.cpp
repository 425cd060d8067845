#include "kernels/kernels.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/ascii.h"
#include "base/error.h"
#include "base/fork.h"
#include "base/processor.h"
#include "base/system.h"
#include "kernels/internal/primitives.h"

namespace ferrule::kernels {

// One for each copy of simd/primitives.cpp and of simd/integer_primitives.cpp.
#define FERRULE_DECLARE_COPY(isa)                    \
  namespace isa {                                    \
  extern const Primitives kPrimitives;               \
  extern const IntegerPrimitives kIntegerPrimitives; \
  }
FERRULE_DECLARE_COPY(avx512_vnni)
FERRULE_DECLARE_COPY(avx512)
FERRULE_DECLARE_COPY(avx2_vnni)
FERRULE_DECLARE_COPY(avx2)
FERRULE_DECLARE_COPY(ssse3)
FERRULE_DECLARE_COPY(neon_dot)
FERRULE_DECLARE_COPY(baseline)

namespace {

struct Compiled {
  Kernels kernels;
  bool Processor::*needs = nullptr;
};

constexpr Compiled kCompiled[] = {
#if defined(__x86_64__) && !defined(FERRULE_ONE_INSTRUCTION_SET)
    {{"avx512-vnni", avx512::kPrimitives, avx512_vnni::kIntegerPrimitives},
     &Processor::avx512_vnni},
    {{"avx512", avx512::kPrimitives, avx512::kIntegerPrimitives}, &Processor::avx512},
    {{"avx2-vnni", avx2::kPrimitives, avx2_vnni::kIntegerPrimitives}, &Processor::avx2_vnni},
    {{"avx2", avx2::kPrimitives, avx2::kIntegerPrimitives}, &Processor::avx2},
    {{"ssse3", ssse3::kPrimitives, ssse3::kIntegerPrimitives}, &Processor::ssse3},
#elif defined(__aarch64__) && !defined(FERRULE_ONE_INSTRUCTION_SET)
    {{"neon-dot", baseline::kPrimitives, neon_dot::kIntegerPrimitives}, &Processor::neon_dot},
#endif
#if defined(__aarch64__)
    {{"neon", baseline::kPrimitives, baseline::kIntegerPrimitives}},
#else
    {{"baseline", baseline::kPrimitives, baseline::kIntegerPrimitives}},
#endif
};

const Kernels& choose_kernels() {
  const auto forced = environment_variable("FERRULE_ISA");
  try {
    return forced ? kernels_named(*forced) : available_kernels().front().get();
  } catch (const Error& error) {
    throw error.within("FERRULE_ISA");
  }
}

}  // namespace

bool Kernels::has_dot_products() const {
  return integers.codes_in_word == 4;
}

bool Kernels::has_quick_integers() const {
  return has_dot_products() || (simd.lanes >= 8 && this_processor().quick_pairs);
}

std::vector<std::reference_wrapper<const Kernels>> available_kernels() {
  const Processor processor = this_processor();
  std::vector<std::reference_wrapper<const Kernels>> available;
  for (const Compiled& compiled : kCompiled) {
    if (compiled.needs == nullptr || processor.*compiled.needs) {
      available.emplace_back(compiled.kernels);
    }
  }
  return available;
}

const Kernels& kernels_named(std::string_view name) {
  const auto has_name = [&](const Kernels& kernels) {
    return equal_ignoring_case(name, kernels.name);
  };
  std::vector<std::string> choices;
  for (const Kernels& kernels : available_kernels()) {
    if (has_name(kernels)) {
      return kernels;
    }
    choices.emplace_back(kernels.name);
  }
  if (std::ranges::any_of(kCompiled, has_name, &Compiled::kernels)) {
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
