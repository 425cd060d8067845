find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Neither nanobind's own library nor NumPy's headers are written for unity builds.
set(CMAKE_UNITY_BUILD OFF)

set(staged_package ${CMAKE_CURRENT_BINARY_DIR}/ferrule)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# The domain keeps nanobind's settings and type registry apart from those of other extensions.
nanobind_add_module(ferrule_python NB_SUPPRESS_WARNINGS NB_DOMAIN ferrule ${sources})
target_link_libraries(ferrule_python PRIVATE ferrule Python::NumPy)
set_target_properties(ferrule_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${staged_package}
  INSTALL_RPATH $ORIGIN/lib)

# A module of its own, so that the codecs load only when a recording is read.
nanobind_add_module(ferrule_python_audio NB_SUPPRESS_WARNINGS NB_DOMAIN ferrule audio/module.cpp
                    native/interpreter.cpp)
target_link_libraries(ferrule_python_audio PRIVATE ferrule_media_audio)
set_target_properties(ferrule_python_audio PROPERTIES
  OUTPUT_NAME _audio
  LIBRARY_OUTPUT_DIRECTORY ${staged_package})
add_dependencies(ferrule_python ferrule_python_audio)

# Links to the sources make <build>/python an import path, on which edits need no rebuild.
file(MAKE_DIRECTORY ${staged_package})
file(GLOB entries CONFIGURE_DEPENDS ferrule/*.py ferrule/*.pyi ferrule/py.typed)
foreach(entry ${entries} ferrule/capi ferrule/compat ferrule/genai)
  get_filename_component(name ${entry} NAME)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ferrule/${name} ${staged_package}/${name} SYMBOLIC)
endforeach()
