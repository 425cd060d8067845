# Built if wgpu-native 29 is found: at WGPU_ROOT, or in the Python package wgpu.
ferrule_find_python_package(wgpu package)
find_path(WGPU_INCLUDE_DIR wgpu.h HINTS ${WGPU_ROOT}/include ${package}/resources
          PATH_SUFFIXES webgpu)
find_library(WGPU_LIBRARY NAMES wgpu_native-release wgpu_native
             HINTS ${WGPU_ROOT}/lib ${package}/resources)
if(WGPU_INCLUDE_DIR)
  # Its headers give no version, and earlier ones lack this.
  file(STRINGS ${WGPU_INCLUDE_DIR}/wgpu.h is_recent REGEX wgpuDeviceCreateShaderModuleTrusted)
endif()
if(NOT WGPU_LIBRARY OR NOT is_recent)
  message(STATUS "wgpu-native 29 was not found, so the WebGPU provider is left out")
  unset(WGPU_INCLUDE_DIR CACHE)
  unset(WGPU_LIBRARY CACHE)
  return()
endif()

# The library has no soname, so it is linked by its name and not by its path.
add_library(wgpu SHARED IMPORTED GLOBAL)
set_target_properties(wgpu PROPERTIES IMPORTED_LOCATION ${WGPU_LIBRARY} IMPORTED_NO_SONAME ON
                                      INTERFACE_INCLUDE_DIRECTORIES ${WGPU_INCLUDE_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ferrule_provider(webgpu ${sources})
target_link_libraries(ferrule_webgpu PRIVATE ferrule_gpu wgpu)
if(SKBUILD)
  set(libraries $ORIGIN/../../wgpu/resources) # From ferrule/lib to the package installed beside it.
else()
  set(libraries $<TARGET_FILE_DIR:wgpu>)
endif()
set_target_properties(ferrule_webgpu PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                INSTALL_RPATH "${libraries}")
