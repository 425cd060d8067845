#!/bin/bash
# Runs the kernel tests under qemu-user on what an x86-64 machine may not be able to run itself:
# NEON, and the 16-lane tile shapes of AVX-512 (through a stand-in for Highway, so this checks the
# kernels' logic there and not the instructions). Arguments go to GoogleTest.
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

# compile OBJECT SOURCE FLAG...
compile() {
  $(command -v ccache) "$compiler" -std=c++20 -ffp-contract=off -DFMT_HEADER_ONLY -Isrc \
    -I"$googletest" -I"$googletest/include" "${@:3}" -c "$2" -o "$out/$1.o"
}

rm -rf "$out"
mkdir -p "$out/shared"
for source in src/kernels/{.,internal}/*.cpp tests/unit/kernels/*.cpp \
  src/base/{error,format,job,system,team,thread_pool}.cpp; do
  compile "shared/$(basename "$source")" "$source" -O1
done
compile shared/gtest "$googletest/src/gtest-all.cc"
compile shared/main "$googletest/src/gtest_main.cc"
compile neon src/kernels/simd/primitives.cpp -O2 -Wall -Werror
compile wide src/kernels/simd/primitives.cpp -O1 -Itests/unit/kernels/wide

for variant in neon wide; do
  echo "== $variant"
  "$compiler" "$out"/shared/*.o "$out/$variant.o" -o "$out/$variant"
  qemu-aarch64 -L /usr/aarch64-linux-gnu "$out/$variant" --gtest_brief=1 "$@"
done
