# What `cmake --install` puts under a prefix. The wheel has the same tree inside its package. The
# command finds the library in ../lib, and the library finds the providers and the helper beside it.
include(CMakePackageConfigHelpers)

if(SKBUILD)
  set(top ferrule/)
  install(TARGETS ferrule_python ferrule_python_audio LIBRARY DESTINATION ferrule)
  install(FILES python/_ferrule_command.py DESTINATION .)
endif()

get_property(providers GLOBAL PROPERTY FERRULE_PROVIDERS)
install(TARGETS ferrule EXPORT Ferrule LIBRARY DESTINATION ${top}lib INCLUDES DESTINATION ${top}include)
install(TARGETS ${providers} ferrule_isolate DESTINATION ${top}lib)
install(TARGETS ferrule_cli DESTINATION ${top}bin)
install(DIRECTORY include/ DESTINATION ${top}include)

install(EXPORT Ferrule NAMESPACE Ferrule:: FILE FerruleConfig.cmake
        DESTINATION ${top}lib/cmake/Ferrule)
write_basic_package_version_file(FerruleConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/FerruleConfigVersion.cmake DESTINATION ${top}lib/cmake/Ferrule)
configure_file(cmake/ferrule.pc.in ferrule.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ferrule.pc DESTINATION ${top}lib/pkgconfig)

# The licences of the libraries in NOTICES.md are those of the very packages that were built with.
set(documents ${top}share/doc/ferrule)
install(FILES LICENSE NOTICES.md DESTINATION ${documents})
file(READ NOTICES.md notices)
string(REGEX MATCHALL "`[a-z0-9.+-]+`" packages "${notices}")
foreach(package ${packages})
  string(REPLACE "`" "" package ${package})
  file(GLOB copyrights /usr/share/doc/${package}*/copyright)
  list(POP_FRONT copyrights copyright)
  if(copyright)
    file(REAL_PATH ${copyright} copyright)
    install(FILES ${copyright} DESTINATION ${documents}/licenses RENAME ${package}.txt)
  endif()
endforeach()
foreach(name Apache-2.0 GPL-2 GPL-3 LGPL-2 LGPL-2.1) # Those files refer to these.
  install(FILES /usr/share/common-licenses/${name} DESTINATION ${documents}/licenses OPTIONAL)
endforeach()
if(SKBUILD)
  file(GLOB copyright ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${copyright} DESTINATION ${documents}/licenses RENAME nanobind.txt)
endif()
