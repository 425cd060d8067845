add_executable(fma_peak fma_peak.cpp)
# Optimised in every build type, and with a * b + c as one instruction.
target_compile_options(fma_peak PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(fma_peak PRIVATE Threads::Threads)

add_executable(memory_peak memory_peak.cpp)
target_compile_options(memory_peak PRIVATE -O2)
target_link_libraries(memory_peak PRIVATE Threads::Threads)

add_executable(call_cost call_cost.cpp)
target_link_libraries(call_cost PRIVATE ferrule ${CMAKE_DL_LIBS})
