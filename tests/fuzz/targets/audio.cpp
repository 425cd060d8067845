// A recording, read to its end.
#include "ferrule/ferrule.hpp"
#include "media/audio/audio_file.h"
#include "support/deadline.h"
#include "support/memory_file.h"
#include "support/target.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ferrule::fuzz;
  // A few bytes of FLAC may rightly be hours of silence.
  constexpr int kMostPieces = 100;
  const MemoryFile file({reinterpret_cast<const char*>(data), size});
  const Deadline deadline;
  try {
    ferrule::media::AudioFile audio(file.path());
    expect(audio.seconds().value_or(0) >= 0, "a length is not negative");
    for (int piece = 0; piece < kMostPieces && !audio.read().empty(); ++piece) {}
  } catch (const ferrule::Error& error) {
    expect(*error.what() != '\0', "an error has a message");
  }
  return 0;
}
