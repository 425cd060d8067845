# Inside Ferrule's tree this is one of its providers. On its own it needs only the installed headers:
#   cmake -S providers/example -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
if(COMMAND ferrule_provider)
  ferrule_provider(example example.c)
else()
  cmake_minimum_required(VERSION 3.22)
  project(ExampleProvider C)
  find_path(FERRULE_INCLUDE_DIR ferrule/provider.h REQUIRED)
  add_library(ferrule_example MODULE example.c)
  target_include_directories(ferrule_example PRIVATE ${FERRULE_INCLUDE_DIR})
endif()
target_link_libraries(ferrule_example PRIVATE m)
