#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// What the host and the program that isolates a provider say to each other.
//
// The program starts with one channel, on which it takes `Order`s and sends what is logged outside
// calls. Each call that is in progress has a channel of its own, a lane, which one thread serves:
// the host sends a `Request` and gets `Note`s, the last of which is `kDone`. Arguments that do not
// fit in a request are in shared memory, as the structs of provider.h, with the helper's addresses.

namespace ferrule::isolation {

/// The program's file, which is beside the library.
inline constexpr const char* kProgram = "ferrule-isolate";

/// The program's first argument, so that it serves no library of another build.
inline constexpr const char* kProtocol = "1";

/// A number, or an address in the helper.
using Word = uint64_t;

struct Order {
  enum class Kind : Word { kAddLane, kCancel };

  Kind kind;  ///< With `kAddLane` comes the channel.
  Word lane;
  Word serial;  ///< Of the request to cancel.
};

/// The arguments follow the colon, and the results the arrow. A place is two words.
enum class Operation : Word {
  kShare,    ///< With the memory: bytes -> address
  kUnshare,  ///< address
  kLoad,     ///< The word for `record_status_in` -> `Capability`s, and two texts: name, description
  kOpen,     ///< keys, values, count -> flags, alignment, largest, form, and texts: name, fusions
  kClose,
  kListDevices,  ///< -> texts
  kClaim,        ///< graph
  kCompile,      ///< graph -> executable
  kReleaseExecutable,
  kBind,  ///< executable, values, count -> instance, scratch bytes
  kReleaseInstance,
  kRun,       ///< instance, launch
  kAllocate,  ///< bytes -> buffer
  kReleaseBuffer,
  kUpload,    ///< place, address, bytes
  kDownload,  ///< place, address, bytes
  kCopy,      ///< place to, place from, bytes
  kZero,      ///< place, bytes
  kWait,
  kCapture,  ///< instance, launch -> capture
  kReplay,
  kReleaseCapture,
};

/// The optional parts of a provider's table.
enum Capability : Word { kHasMemory = 1, kCaptures = 2, kListsDevices = 4 };

using Words = std::array<Word, 5>;

struct Request {
  Operation operation;
  Word serial;   ///< Counts a lane's requests, from 1.
  Word threads;  ///< The most that the call may use.
  Word flushes_denormals;
  Words arguments;
};

/// It is followed by a text.
struct Note {
  enum class Kind : Word {
    kDone,     ///< `number` is the code, and the text the reason for a failure.
    kLog,      ///< `number` is the level.
    kDecline,  ///< `number` is the node.
    kText,     ///< A result.
  };

  Kind kind;
  Word serial;  ///< Of the request, or 0 outside calls.
  Word number;
  Words results;
};

/// Longer ones are cut.
inline constexpr size_t kLongestText = 32 << 10;

template <typename Message>
std::span<const std::byte> bytes_in(const Message& message) {
  return std::as_bytes(std::span(&message, 1));
}

}  // namespace ferrule::isolation
