ferrule_layer()

find_package(ZLIB REQUIRED)
target_link_libraries(ferrule_generate PRIVATE ZLIB::ZLIB)
