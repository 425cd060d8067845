# The test provider. It is kept away from the library, so that nothing finds it by name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferrule_testing MODULE ${sources})
ferrule_group_by_folder(ferrule_testing)
target_compile_options(ferrule_testing PRIVATE -O1)
target_include_directories(ferrule_testing SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(ferrule_testing PRIVATE ferrule ${CMAKE_DL_LIBS})
target_link_options(ferrule_testing PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map)
set_target_properties(ferrule_testing PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)
