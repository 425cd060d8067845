// Stands in for libFuzzer's main(): gives the target each file that is named.
#include <fstream>
#include <iterator>
#include <vector>

#include "support/target.h"

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    std::fprintf(stderr, "Running: %s\n", argv[index]);
    std::ifstream file(argv[index], std::ios::binary);
    ferrule::fuzz::expect(file.is_open(), "the file can be read");
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  return 0;
}
