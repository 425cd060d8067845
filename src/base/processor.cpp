#include "base/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace ferrule {

Processor this_processor() {
  Processor has;
#if defined(__x86_64__)
  __builtin_cpu_init();
  has.ssse3 = __builtin_cpu_supports("ssse3");
  has.avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
             __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  has.avx512 = has.avx2 && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw");
  has.avx512_vnni = has.avx512 && __builtin_cpu_supports("avx512vnni");
  has.quick_pairs = has.avx2 && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h");
  // Clang 14 has no name for AVX-VNNI.
  constexpr unsigned kAvxVnniBit = 1U << 4;
  unsigned features = 0;
  unsigned others = 0;
  __get_cpuid_count(7, 1, &features, &others, &others, &others);
  has.avx2_vnni = has.avx2 && (features & kAvxVnniBit) != 0;
#elif defined(__aarch64__)
  has.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return has;
}

}  // namespace ferrule
