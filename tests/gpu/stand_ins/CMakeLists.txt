# What stands between a GPU provider and its driver in tests. It counts, and fails on request.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)
set(CMAKE_CXX_VISIBILITY_PRESET default)
add_compile_options(-O1)

if(TARGET ferrule_webgpu)
  add_library(webgpu_spy MODULE webgpu_spy.cpp tally.cpp)
  target_link_libraries(webgpu_spy PRIVATE wgpu ${CMAKE_DL_LIBS})

  find_library(VULKAN_LOADER NAMES libvulkan.so.1 REQUIRED)
  add_library(failing_vulkan MODULE failing_vulkan.cpp)
  target_compile_definitions(failing_vulkan PRIVATE VULKAN_LOADER="${VULKAN_LOADER}")
  target_link_options(failing_vulkan PRIVATE LINKER:-soname,libvulkan.so.1)
  target_link_libraries(failing_vulkan PRIVATE ${CMAKE_DL_LIBS})
endif()

if(TARGET ferrule_cuda)
  add_library(cuda_emulator MODULE emulated_blas.cpp emulated_compiler.cpp emulated_driver.cpp
                                   tally.cpp)
  ferrule_group_by_folder(cuda_emulator)
  target_include_directories(cuda_emulator SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(cuda_emulator PRIVATE ferrule_support ${CMAKE_DL_LIBS})
  target_compile_definitions(
    cuda_emulator PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                          AS_HOST="${CMAKE_CURRENT_SOURCE_DIR}/as_host.h"
                          KERNEL_FOLDER="${PROJECT_BINARY_DIR}/testing/kernels")
  # With this folder on LD_LIBRARY_PATH, the provider takes it for all three of NVIDIA's libraries.
  file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h version REGEX "define CUDA_VERSION [0-9]+")
  string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" major "${version}")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/testing/cuda ${PROJECT_BINARY_DIR}/testing/kernels)
  foreach(name libcuda.so.1 libnvrtc.so.${major} libcublasLt.so.${major})
    file(CREATE_LINK ../libcuda_emulator.so ${PROJECT_BINARY_DIR}/testing/cuda/${name} SYMBOLIC)
  endforeach()
endif()
