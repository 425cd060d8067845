# Everything of a GPU provider but its driver. It only writes kernels and does not run them, so it is
# built for size.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS common/*.cpp)
add_library(ferrule_gpu OBJECT ${sources})
ferrule_group_by_folder(ferrule_gpu)
target_compile_options(ferrule_gpu PRIVATE -Os)
target_include_directories(ferrule_gpu PUBLIC common)
target_link_libraries(ferrule_gpu PUBLIC ferrule_provider_common)

add_subdirectory(cuda)
add_subdirectory(webgpu)
