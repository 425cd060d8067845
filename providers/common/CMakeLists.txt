# What the providers that are written in C++ share. They include it as "common/...".
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferrule_provider_common STATIC ${sources})
ferrule_group_by_folder(ferrule_provider_common)
target_include_directories(ferrule_provider_common PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferrule_provider_common PUBLIC fmt::fmt ferrule_support)
