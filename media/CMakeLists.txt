# Image and audio files to tensors, for the clients of the library, which itself links no codec.
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferrule_media STATIC ${sources})
target_include_directories(ferrule_media PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ferrule_media PUBLIC ferrule PRIVATE PkgConfig::stb fmt::fmt ZLIB::ZLIB)

# Apart, so that whoever reads only audio needs none of the above.
pkg_check_modules(audio REQUIRED IMPORTED_TARGET libmpg123 sndfile soxr)
file(GLOB sources CONFIGURE_DEPENDS audio/*.cpp)
add_library(ferrule_media_audio STATIC ${sources})
target_include_directories(ferrule_media_audio PUBLIC ${PROJECT_SOURCE_DIR}
                                                      ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferrule_media_audio PRIVATE PkgConfig::audio fmt::fmt)
