#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "ferrule/ferrule.h"
#include "runtime/session.h"

/// A session, and its description in the form that C reads.
struct ferrule_session {
  ferrule_session(std::shared_ptr<ferrule::Environment> environment, const ferrule::Source& source,
                  const ferrule::SessionOptions& options);

  ferrule::Session session;
  std::string metadata_json;
  std::array<std::vector<ferrule_port>, 3> ports;  ///< By `ferrule_port_role`.

 private:
  ferrule_port describe(const ferrule::Port& port);

  std::deque<std::vector<int64_t>> shapes_;
  std::deque<std::vector<const char*>> dimension_names_;
};
