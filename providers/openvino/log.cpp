#include "log.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <openvino/core/log.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::openvino {
namespace {

void forward_message(std::string_view message);

struct Subscribers {
  /// Recursive, because a user's log callback may release a session.
  std::recursive_mutex mutex;
  std::vector<const ferrule_host*> hosts;
  /// OpenVINO keeps only a reference to it.
  std::function<void(std::string_view)> callback = forward_message;
};

/// Never destroyed: OpenVINO may log while the process exits.
Subscribers& subscribers() {
  static auto* const all = new Subscribers();
  return *all;
}

void forward_message(std::string_view message) {
  const std::string text = "OpenVINO: " + std::string(message);
  Subscribers& all = subscribers();
  const std::lock_guard lock(all.mutex);
  std::vector<const ferrule_log*> told;
  const auto is_untold = [&](const ferrule_host* host) {
    return std::ranges::count(told, host->log) == 0;
  };
  // Each search starts over, since the list may change during a call.
  for (auto next = std::ranges::find_if(all.hosts, is_untold); next != all.hosts.end();
       next = std::ranges::find_if(all.hosts, is_untold)) {
    const ferrule_host& host = **next;
    told.push_back(host.log);
    host.write_log(host.log, FERRULE_LOG_WARNING, text.c_str());
  }
}

}  // namespace

LogSubscription::LogSubscription(const ferrule_host& host) : host_(host) {
  Subscribers& all = subscribers();
  const std::lock_guard lock(all.mutex);
  all.hosts.push_back(&host);
  if (all.hosts.size() == 1) {
    ov::util::set_log_callback(all.callback);
  }
}

LogSubscription::~LogSubscription() {
  Subscribers& all = subscribers();
  const std::lock_guard lock(all.mutex);
  all.hosts.erase(std::ranges::find(all.hosts, &host_));
  if (all.hosts.empty()) {
    ov::util::reset_log_callback();
  }
}

}  // namespace ferrule::openvino
