#!/bin/bash
# Cross-compiles the kernels for aarch64, and runs their tests under qemu-user: NEON, with and
# without its dot products. Arguments go to GoogleTest.
#
# Needs the Debian packages g++-aarch64-linux-gnu, qemu-user and googletest.
set -euo pipefail
cd "$(dirname "$0")/.."

out=build/emulated
googletest=/usr/src/googletest/googletest
compiler=aarch64-linux-gnu-g++
for tool in "$compiler" qemu-aarch64; do
  command -v "$tool" >/dev/null || { echo "$0: $tool is not installed" >&2; exit 1; }
done

# compile NAME "SOURCE..." FLAG...: the sources as one unit, since they share most of their headers.
compile() {
  # shellcheck disable=SC2086
  printf '#include "%s"\n' $2 >"$out/$1.cpp"
  $(command -v ccache) "$compiler" -std=c++20 -ffp-contract=off -DFMT_HEADER_ONLY -I. -Isrc \
    -I"$googletest" -I"$googletest/include" "${@:3}" -c "$out/$1.cpp" -o "$out/$1.o"
}

rm -rf "$out"
mkdir -p "$out"
base=(ascii cancellation cores crew descriptor error file float_mode fork format job
  memory_account processor system task_queue team thread thread_pool)
compile base "$(printf 'src/base/%s.cpp ' "${base[@]}") src/support/narrow_float.cpp"
compile kernels "src/kernels/*.cpp" -O1
compile internal "src/kernels/internal/*.cpp" -O1
compile neon "src/kernels/simd/*.cpp" -O2 -Wall -Werror
compile neon_dot src/kernels/simd/integer_primitives.cpp -O2 -Wall -Werror \
  -DFERRULE_ISA=neon_dot -DFERRULE_DOT_PRODUCTS
compile tests "tests/unit/kernels/*.cpp" -O1
compile gtest "$googletest/src/gtest-all.cc $googletest/src/gtest_main.cc"

"$compiler" "$out"/*.o -o "$out/tests"
FERRULE_TEST_ISA=neon-dot qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu "$out/tests" \
  --gtest_brief=1 "$@"
