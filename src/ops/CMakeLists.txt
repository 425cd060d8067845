ferrule_layer()

# A source in a family's folder joins the registry by defining `OperatorTable NAME_operators()`, so
# no list is kept by hand. Adding a source runs this again.
file(GLOB family_sources CONFIGURE_DEPENDS */*.cpp)
set(tables "")
foreach(source ${family_sources})
  file(STRINGS ${source} definitions REGEX "^OperatorTable [a-z0-9_]+\\(\\)")
  foreach(definition ${definitions})
    string(REGEX MATCH "[a-z0-9_]+_operators" table "${definition}")
    string(APPEND tables "FERRULE_OPERATOR_TABLE(${table})\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT generated/operator_tables.inc CONTENT "${tables}")
set_source_files_properties(
  registry.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
