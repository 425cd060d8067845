#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "base/descriptor.h"

namespace ferrule {

/// One end of a link between two processes. Messages arrive whole and in order, and each may bring
/// a descriptor along. Any number of threads may send.
class Channel {
 public:
  static std::pair<Channel, Channel> make_pair();

  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  const Descriptor& descriptor() const { return socket_; }

  /// Sends `head` and `tail` as one message, which is not empty. False if the other end is gone.
  bool send(std::span<const std::byte> head, std::span<const std::byte> tail) const;

  /// Sends without waiting, so it is also false if the other end has let messages pile up.
  bool send_at_once(std::span<const std::byte> message, const Descriptor* attached = nullptr) const;

  /// Waits for a message and returns its size, cut to that of `into`, or 0 if the other end is
  /// gone. A descriptor that is not asked for is closed.
  size_t receive(std::span<std::byte> into, Descriptor* attached = nullptr) const;

  /// Whether `receive` would return at once. It waits for that at most `milliseconds`.
  bool is_ready(int milliseconds) const;

  /// Ends the link for both sides, whoever else holds copies of the ends. What was sent can still
  /// be received.
  void shut_down() const;

 private:
  Descriptor socket_;
};

}  // namespace ferrule
