# The `ferrule` command, a client of the public API.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

# The script that fetches hf: models is compiled in, so that the executable can live anywhere.
set(hub_script_path ${PROJECT_SOURCE_DIR}/python/ferrule/_hub.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hub_script_path})
file(READ ${hub_script_path} hub_script)
file(CONFIGURE OUTPUT hub_script.inc CONTENT "R\"python(@hub_script@)python\"\n" @ONLY)

# All but main() is a library, so that the fuzz targets can call its parsers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(ferrule_command STATIC ${sources})
target_include_directories(ferrule_command PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ferrule_command PUBLIC
  ferrule ferrule_media ferrule_media_audio CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  PkgConfig::minizip PkgConfig::libedit ZLIB::ZLIB)

# Nearly all the time to compile these files goes on the headers that they share, and none of them
# is hot. As one lightly optimised unit they build several times as fast.
target_compile_options(ferrule_command PRIVATE $<$<CONFIG:Release>:-Og>)
set_target_properties(ferrule_command PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(ferrule_cli main.cpp)
target_link_libraries(ferrule_cli PRIVATE ferrule_command)
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule BUILD_WITH_INSTALL_RPATH ON
                                             INSTALL_RPATH $ORIGIN/../lib)
