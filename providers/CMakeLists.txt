add_custom_target(ferrule_providers)

# Declares the library libferrule_<name>.so. A provider sees the public headers, links nothing of
# the runtime, and exports only its entry point. It is installed beside the library, which looks for
# it there.
function(ferrule_provider name)
  set(target ferrule_${name})
  add_library(${target} MODULE ${ARGN})
  ferrule_group_by_folder(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  add_dependencies(ferrule_providers ${target})
  set_property(GLOBAL APPEND PROPERTY FERRULE_PROVIDERS ${target})
endfunction()

# Sets `folder` to where the build's Python has a package, if it does. The package is not imported,
# since some would report that to their makers.
function(ferrule_find_python_package name folder)
  if(Python_EXECUTABLE)
    execute_process(
      COMMAND ${Python_EXECUTABLE} -c
              "import importlib.util as u; print(u.find_spec('${name}').submodule_search_locations[0])"
      OUTPUT_VARIABLE found
      OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  set(${folder} "${found}" PARENT_SCOPE)
endfunction()

# A provider whose dependencies are missing leaves itself out.
add_subdirectory(common)
add_subdirectory(example)
if(NOT FERRULE_SANITIZE)
  add_subdirectory(gpu)
endif()
add_subdirectory(openvino)
