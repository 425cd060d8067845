#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/channel.h"
#include "base/logger.h"
#include "base/thread_pool.h"
#include "isolate/guest.h"

namespace ferrule::isolation {

/// The helper's side of the protocol. It lasts as long as the process.
class Server {
 public:
  Server(Channel orders, std::string library, int threads);
  ~Server();

  /// Takes orders until the host has gone.
  void serve();

 private:
  class ServedLane;

  Channel orders_;
  Logger logger_;
  ThreadPool pool_;
  Guest guest_;
  std::map<Word, std::unique_ptr<ServedLane>> lanes_;
};

}  // namespace ferrule::isolation
