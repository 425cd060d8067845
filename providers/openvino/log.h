#pragma once

#include "ferrule/provider.h"

namespace ferrule::openvino {

/// OpenVINO has one log callback for the whole process. While any subscription exists, each message
/// goes once to each environment that has one. Once the destructor returns, the host is not in use.
class LogSubscription {
 public:
  explicit LogSubscription(const ferrule_host& host);
  LogSubscription(const LogSubscription&) = delete;
  LogSubscription& operator=(const LogSubscription&) = delete;
  ~LogSubscription();

 private:
  const ferrule_host& host_;
};

}  // namespace ferrule::openvino
