# Built if OpenVINO is found: at OpenVINO_DIR, or in the Python environment of the build.
ferrule_find_python_package(openvino package)
find_package(OpenVINO 2026 CONFIG QUIET COMPONENTS Runtime Threading HINTS ${package}/cmake)
if(NOT OpenVINO_FOUND)
  message(STATUS "OpenVINO was not found, so its provider is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ferrule_provider(openvino ${sources})
target_include_directories(ferrule_openvino SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(ferrule_openvino PRIVATE openvino::runtime openvino::threading
                                               ferrule_provider_common)

if(SKBUILD)
  set(libraries $ORIGIN/../../openvino/libs) # From ferrule/lib to the package installed beside it.
else()
  set(libraries "$<TARGET_FILE_DIR:openvino::runtime>;$<TARGET_FILE_DIR:TBB::tbb>")
endif()
set_target_properties(ferrule_openvino PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                  INSTALL_RPATH "${libraries}")
