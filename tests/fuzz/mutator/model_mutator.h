#pragma once

#include <functional>
#include <string>
#include <string_view>

// Mutations that leave a model valid protobuf, and mostly valid ONNX, so that they reach the shape
// rules and the kernels. Bytes that are not protobuf come back as they are.
namespace ferrule::fuzz {

/// `scramble` makes a small change to any bytes.
std::string mutate_model(std::string_view bytes, unsigned seed,
                         const std::function<void(std::string&)>& scramble);

/// A model in which the nodes of `second` follow those of `first`, and read one of its results.
std::string chain_models(std::string_view first, std::string_view second, unsigned seed);

}  // namespace ferrule::fuzz
