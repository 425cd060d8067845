# The helper process of an isolated provider. It lies beside the library, which looks for it there.
# Of the provider layer it takes only what needs nothing above `base`, and so stays small.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ferrule_isolate ${sources} ../provider/call.cpp ../provider/library.cpp)
ferrule_group_by_folder(ferrule_isolate)
target_include_directories(ferrule_isolate PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferrule_isolate PRIVATE ferrule_base ${CMAKE_DL_LIBS})
set_target_properties(ferrule_isolate PROPERTIES
  OUTPUT_NAME ferrule-isolate
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(ferrule ferrule_isolate)
