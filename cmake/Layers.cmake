# Declares the calling folder as the next layer of the library: the static library
# ferrule_<folder>, made of every source below it. It links the layers declared before it and no
# others; tests/test_layers.py holds the #include lines to the same order.
function(ferrule_layer)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(target ferrule_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  get_property(lower_layers GLOBAL PROPERTY FERRULE_LAYERS)

  add_library(${target} STATIC ${sources})
  ferrule_group_by_folder(${target})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${lower_layers})
  set_property(GLOBAL APPEND PROPERTY FERRULE_LAYERS ${target})
endfunction()
