// Classifies a handwritten digit through the C++ API.
//
//   $ classify_cpp examples/digits/model.onnx < examples/digits/sample.txt
//
// Standard input holds 8 x 8 numbers, from 0 for paper to 255 for ink.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "ferrule/ferrule.hpp"

namespace {

constexpr int kSide = 8;

ferrule::Value read_image(std::istream& numbers) {
  ferrule::Value image = ferrule::Value::tensor(FERRULE_FLOAT32, {1, 1, kSide, kSide});
  for (float& pixel : image.data<float>()) {
    if (!(numbers >> pixel)) {
      throw std::runtime_error("expected 64 numbers on standard input");
    }
    pixel /= 255;
  }
  return image;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: classify_cpp MODEL < PIXELS\n";
    return 2;
  }

  try {
    const ferrule::Environment environment;
    const ferrule::Session session(environment, ferrule::Source::from_path(argv[1]));
    const ferrule::Value image = read_image(std::cin);
    const std::vector<ferrule::Value> outputs = session.run({{"image", image}});

    const auto probabilities = outputs[0].data<float>();
    const auto best = std::max_element(probabilities.begin(), probabilities.end());
    std::printf("digit %td, probability %.3f\n", best - probabilities.begin(), *best);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
