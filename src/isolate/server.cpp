#include "isolate/server.h"

#include <atomic>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"

namespace ferrule::isolation {
namespace {

/// Where notes go.
struct Recipient {
  const Channel* channel = nullptr;
  Word serial = 0;

  void send(Note::Kind kind, Word number, std::string_view text, const Words& results = {}) const {
    channel->send(bytes_in(Note{kind, serial, number, results}),
                  std::as_bytes(std::span(text.substr(0, kLongestText))));
  }
};

/// What a call's own thread logs goes by its lane, and so reaches the host before the call ends.
thread_local Recipient caller_of_thread;

/// The host passes a buffer from one lane to another only between an answer and a request. Each of
/// those calls this, so that this process, and ThreadSanitizer in it, has the same order.
void order_lanes() {
  static std::atomic<Word> turns = 0;
  turns.fetch_add(1, std::memory_order_acq_rel);
}

template <typename Message>
bool receive_whole(const Channel& channel, Message& message, Descriptor& attached) {
  return channel.receive(std::as_writable_bytes(std::span(&message, 1)), &attached) ==
         sizeof(Message);
}

}  // namespace

class Server::ServedLane {
 public:
  ServedLane(Server& server, Channel channel) : server_(server), channel_(std::move(channel)) {}

  void serve() {
    while (true) {
      Request request{};
      Descriptor attached;
      if (!receive_whole(channel_, request, attached)) {
        return;
      }
      order_lanes();
      note_serial(current_, request.serial);
      answer(request, attached);
    }
  }

  /// The order may overtake its request, or come after the answer.
  void cancel(Word serial) { note_serial(cancelled_, serial); }

 private:
  void note_serial(Word& field, Word serial) {
    const std::lock_guard lock(mutex_);
    field = serial;
    cancellation_.set(current_ == cancelled_);
  }

  void answer(const Request& request, const Descriptor& attached) {
    const Recipient caller{&channel_, request.serial};
    caller_of_thread = caller;
    Answer answer;
    Word code = FERRULE_OK;
    std::string failure;
    try {
      Team team(server_.pool_, static_cast<int>(request.threads), &cancellation_,
                {.flush_denormals = request.flushes_denormals != 0});
      ferrule_call call{team};
      code = server_.guest_.serve(request, attached, call, answer);
      failure = std::move(call.failure);
    } catch (const Error& error) {
      code = static_cast<Word>(error.code());
      failure = error.what();
    } catch (const std::bad_alloc&) {
      code = FERRULE_OUT_OF_MEMORY;
      failure = "out of memory";
    }
    for (size_t node = 0; node < answer.refusals.size(); ++node) {
      if (const std::optional<std::string>& reason = answer.refusals[node]) {
        caller.send(Note::Kind::kDecline, node, *reason);
      }
    }
    for (const std::string& result : answer.texts) {
      caller.send(Note::Kind::kText, 0, result);
    }
    order_lanes();
    caller.send(Note::Kind::kDone, code, failure, answer.results);
  }

  Server& server_;
  Channel channel_;
  Cancellation cancellation_;
  Mutex mutex_;  // Guards the serials.
  Word current_ = 0;
  Word cancelled_ = 0;
};

Server::Server(Channel orders, std::string library, int threads)
    : orders_(std::move(orders)), pool_(threads), guest_(std::move(library), logger_, threads) {
  logger_.set_level(LogLevel::kDebug);  // The host's may change at any time.
  logger_.set_sink([this](LogLevel level, const std::string& message) {
    const Recipient recipient = caller_of_thread.channel ? caller_of_thread : Recipient{&orders_};
    recipient.send(Note::Kind::kLog, static_cast<Word>(level), message);
  });
}

Server::~Server() = default;

void Server::serve() {
  Order order{};
  for (Descriptor attached; receive_whole(orders_, order, attached);) {
    if (order.kind == Order::Kind::kCancel) {
      lanes_.at(order.lane)->cancel(order.serial);
      continue;
    }
    std::unique_ptr<ServedLane>& lane = lanes_[order.lane];
    lane = std::make_unique<ServedLane>(*this, Channel(std::exchange(attached, {})));
    std::thread(&ServedLane::serve, lane.get()).detach();
  }
}

}  // namespace ferrule::isolation
