file(GLOB sources CONFIGURE_DEPENDS *.cpp)
get_property(layers GLOBAL PROPERTY FERRULE_LAYERS)

add_library(ferrule SHARED ${sources})
ferrule_group_by_folder(ferrule)
add_library(Ferrule::ferrule ALIAS ferrule)
target_include_directories(ferrule PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(ferrule PRIVATE FERRULE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ferrule PRIVATE ${layers})

# Hidden visibility alone would still export the standard library's template instantiations.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(ferrule PRIVATE LINKER:--version-script=${exports})
# A sanitizer's own functions are in the executable.
if(NOT FERRULE_SANITIZE)
  target_link_options(ferrule PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(ferrule PROPERTIES LINK_DEPENDS ${exports})

if(NOT SKBUILD) # A wheel can hold no links.
  set_target_properties(ferrule PROPERTIES SOVERSION 1)
endif()
