cmake_minimum_required(VERSION 3.22)

set(FERRULE_SANITIZE "" CACHE STRING "Build with sanitizers: address or thread")
if(FERRULE_SANITIZE AND NOT CMAKE_CXX_COMPILER)
  set(CMAKE_C_COMPILER clang)
  set(CMAKE_CXX_COMPILER clang++)
endif()

project(Ferrule VERSION 0.1.0 DESCRIPTION "An ONNX inference runtime" LANGUAGES C CXX)

option(FERRULE_BUILD_TESTS "Build the C++ tests, the examples and the benchmark tools" ON)
option(FERRULE_BUILD_PYTHON "Build the Python extension" OFF)
option(FERRULE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Layers.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(src)
add_subdirectory(providers)
add_subdirectory(media)
add_subdirectory(cli)

if(FERRULE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)

if(FERRULE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
