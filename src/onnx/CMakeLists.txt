find_path(PROTOZERO_INCLUDE_DIR protozero/varint.hpp REQUIRED)

ferrule_layer()
target_include_directories(ferrule_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
