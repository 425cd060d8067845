add_executable(fma_peak fma_peak.cpp)
# Optimised in every build type, and with a * b + c as one instruction.
target_compile_options(fma_peak PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(fma_peak PRIVATE Threads::Threads)
