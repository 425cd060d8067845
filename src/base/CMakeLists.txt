ferrule_layer()
target_link_libraries(ferrule_base PUBLIC fmt::fmt Threads::Threads)

find_package(PkgConfig REQUIRED)
pkg_check_modules(TEXT_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8 libutf8proc)
target_link_libraries(ferrule_base PRIVATE PkgConfig::TEXT_LIBRARIES)
