ferrule_layer()

# Without the hardware's conversions, the compiler is left to vectorise these loops.
set_source_files_properties(
  narrow_float.cpp PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math")
