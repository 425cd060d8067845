#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/session.h"

namespace ferrule {

/// What an encoder has made of one source.
struct EncodedSource {
  Datum states;  ///< [1, length, width], on the encoder's device.
  int64_t length = 0;
};

/// The first half of an encoder-decoder model. It reads one source at a time, so none is padded.
class Encoder {
 public:
  /// Throws if the graph takes anything but tokens and their mask.
  explicit Encoder(std::unique_ptr<const Session> session);

  EncodedSource run(std::span<const int32_t> tokens, const Cancellation* cancellation) const;

 private:
  std::unique_ptr<const Session> session_;
};

}  // namespace ferrule
