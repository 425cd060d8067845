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

# Portable kernels are plain loops, left to the compiler to vectorise. It may do so across
# conditions and square roots, since nothing reads errno or the floating-point flags. Products are
# rounded before they are added, so that a loop's vector body and its scalar tail agree.
target_compile_options(
  ferrule_ops PRIVATE -ftree-vectorize -fno-math-errno -fno-trapping-math -ffp-contract=off)
