# Declares the library libferrule_<name>.so. A provider sees the public headers, links nothing of
# the runtime, and exports only its entry point.
function(ferrule_provider name)
  set(target ferrule_${name})
  add_library(${target} MODULE ${ARGN})
  ferrule_group_by_folder(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
endfunction()

# The providers in these folders, less those whose dependencies are missing. They are installed
# beside the library, where it looks for them.
add_custom_target(ferrule_providers)
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
  get_filename_component(name ${folder} NAME)
  if(TARGET ferrule_${name})
    add_dependencies(ferrule_providers ferrule_${name})
    install(TARGETS ferrule_${name} LIBRARY DESTINATION lib)
    if(SKBUILD)
      install(TARGETS ferrule_${name} LIBRARY DESTINATION ferrule/lib COMPONENT wheel)
    endif()
  endif()
endforeach()
