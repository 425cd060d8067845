#include "base/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/process.h"

namespace ferrule {
namespace {

/// Room for one descriptor.
struct alignas(cmsghdr) Attachment {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

bool send_message(int socket, std::span<const std::byte> head, std::span<const std::byte> tail,
                  const Descriptor* attached, int flags) {
  std::array parts = {iovec{const_cast<std::byte*>(head.data()), head.size()},
                      iovec{const_cast<std::byte*>(tail.data()), tail.size()}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  Attachment attachment;
  if (attached != nullptr) {
    message.msg_control = &attachment;
    message.msg_controllen = sizeof(attachment);
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int number = attached->number();
    std::memcpy(CMSG_DATA(header), &number, sizeof(number));
  }
  while (sendmsg(socket, &message, flags | MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

/// A host that has closed its standard streams may still write to their numbers.
Channel above_reserved_numbers(Descriptor socket) {
  if (socket.number() <= kInheritedDescriptor) {
    socket = Descriptor(fcntl(socket.number(), F_DUPFD_CLOEXEC, kInheritedDescriptor + 1));
  }
  if (socket.number() < 0) {
    fail_in_system("make a socket");
  }
  return Channel(std::move(socket));
}

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> numbers{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, numbers.data()) != 0) {
    fail_in_system("make a socket");
  }
  Descriptor first(numbers[0]);
  Descriptor second(numbers[1]);
  return {above_reserved_numbers(std::move(first)), above_reserved_numbers(std::move(second))};
}

bool Channel::send(std::span<const std::byte> head, std::span<const std::byte> tail) const {
  return send_message(socket_.number(), head, tail, nullptr, 0);
}

bool Channel::send_at_once(std::span<const std::byte> message, const Descriptor* attached) const {
  return send_message(socket_.number(), message, {}, attached, MSG_DONTWAIT);
}

size_t Channel::receive(std::span<std::byte> into, Descriptor* attached) const {
  iovec part{into.data(), into.size()};
  Attachment attachment;
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  if (attached != nullptr) {
    message.msg_control = &attachment;
    message.msg_controllen = sizeof(attachment);
  }
  ssize_t size = 0;
  while ((size = recvmsg(socket_.number(), &message, MSG_CMSG_CLOEXEC)) < 0) {
    if (errno != EINTR) {
      return 0;
    }
  }
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && attached != nullptr) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(header), sizeof(number));
    *attached = Descriptor(number);
  }
  return size;
}

bool Channel::is_ready(int milliseconds) const {
  pollfd entry{.fd = socket_.number(), .events = POLLIN};
  return poll(&entry, 1, milliseconds) > 0;
}

void Channel::shut_down() const {
  shutdown(socket_.number(), SHUT_RDWR);
}

}  // namespace ferrule
