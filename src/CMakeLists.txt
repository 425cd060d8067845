# The layers, lowest first. Each may use only those above it in this list.
add_subdirectory(support)
add_subdirectory(base)
add_subdirectory(device)
add_subdirectory(graph)
add_subdirectory(onnx)
add_subdirectory(kernels)
add_subdirectory(ops)
