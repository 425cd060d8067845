ferrule_layer()

# Only Highway's headers are used: kernels.cpp does the dispatch.
find_path(FERRULE_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

# A multiplication and an addition fuse only where the source says so. Otherwise two copies of one
# loop could round differently, and a result would depend on how the work was split.
function(ferrule_use_highway target)
  target_include_directories(${target} SYSTEM PRIVATE ${FERRULE_HIGHWAY_INCLUDE_DIR})
  target_compile_options(${target} PRIVATE -ffp-contract=off)
endfunction()

# The layer's own copies of simd/*.cpp are for the compiler's default instruction set. This adds
# copies for another. They take no -m flag: Highway enables the instructions inside the set's
# namespace alone, so they cannot leak into an inline function that the linker shares.
function(ferrule_instruction_set name)
  cmake_parse_arguments(PARSE_ARGV 1 set DOT_PRODUCTS HIGHWAY "")
  set(target ferrule_kernels_${name})
  add_library(${target} OBJECT simd/integer_primitives.cpp)
  ferrule_use_highway(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE FERRULE_ISA=${name})
  if(set_HIGHWAY)
    target_compile_definitions(${target} PRIVATE HWY_BASELINE_TARGETS=${set_HIGHWAY})
  endif()
  if(set_DOT_PRODUCTS)
    target_compile_definitions(${target} PRIVATE FERRULE_DOT_PRODUCTS)
  else()
    target_sources(${target} PRIVATE simd/primitives.cpp)
  endif()
  # Editors and linters need see the source only once.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_sources(ferrule_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

ferrule_use_highway(ferrule_kernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT FERRULE_SANITIZE)
  ferrule_instruction_set(ssse3 HIGHWAY HWY_SSSE3)
  ferrule_instruction_set(avx2 HIGHWAY HWY_AVX2)
  ferrule_instruction_set(avx2_vnni HIGHWAY HWY_AVX2 DOT_PRODUCTS)
  ferrule_instruction_set(avx512 HIGHWAY HWY_AVX3)
  ferrule_instruction_set(avx512_vnni HIGHWAY HWY_AVX3 DOT_PRODUCTS)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND NOT FERRULE_SANITIZE)
  ferrule_instruction_set(neon_dot DOT_PRODUCTS)
endif()

# The unrolled loops take a quarter of an hour to compile with emulated vectors and every check. So
# a sanitizer's one copy has real vectors, and only its accesses to memory are checked.
if(FERRULE_SANITIZE)
  set(options -fno-sanitize=undefined -fno-sanitize-coverage=inline-8bit-counters,pc-table)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND options -DHWY_BASELINE_TARGETS=HWY_SSSE3)
  endif()
  set_source_files_properties(simd/primitives.cpp simd/integer_primitives.cpp
                              PROPERTIES COMPILE_OPTIONS "${options}")
endif()
