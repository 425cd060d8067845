#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "audio/mel.h"
#include "runtime/session.h"

namespace ferrule {

/// What an encoder has made of one source. The tensors are on its device, and never change.
struct EncodedSource {
  Datum states;  ///< [1, length, width]
  int64_t length = 0;
  /// Of speech: the keys and values that each layer of the decoder attends to, as [1, heads,
  /// length, size], by `DecoderSignature::SourceCache::output`.
  std::map<std::string, Datum> caches;

  /// Throws if it has none of that name.
  const Datum& cache(const std::string& name) const;
};

/// The first half of an encoder-decoder model. It reads one source at a time, so none is padded.
class Encoder {
 public:
  /// For text. Throws if the graph takes anything but tokens and their mask.
  explicit Encoder(std::unique_ptr<const Session> session);

  /// For speech. `projection` makes the caches from the states, and is null if the graph has them
  /// as outputs. If `mel_bands` is 0, the graph must say.
  Encoder(std::unique_ptr<const Session> session, std::unique_ptr<const Session> projection,
          int64_t mel_bands, int64_t length);

  EncodedSource read(std::span<const int32_t> tokens, const Cancellation* cancellation) const;
  EncodedSource hear(std::span<const float> samples, const Cancellation* cancellation) const;

 private:
  std::unique_ptr<const Session> session_;
  std::unique_ptr<const Session> projection_;
  std::unique_ptr<const MelSpectrogram> mel_;
  int64_t length_ = 0;
};

}  // namespace ferrule
