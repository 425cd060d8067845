# Lets tests/generate/decoder_driver.py reach the model side of generation, with no search above it.
get_property(layers GLOBAL PROPERTY FERRULE_LAYERS)
add_library(decoder_driver MODULE driver.cpp)
target_compile_options(decoder_driver PRIVATE -O1)
find_package(nlohmann_json REQUIRED)
target_link_libraries(decoder_driver PRIVATE ${layers} nlohmann_json::nlohmann_json)
target_include_directories(decoder_driver PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_options(decoder_driver PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map)
set_target_properties(decoder_driver PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)
