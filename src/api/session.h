#pragma once

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "api/run_options.h"
#include "ferrule/ferrule.h"
#include "runtime/session.h"

namespace ferrule {

/// Up to this many inputs and outputs, a run keeps its lists on the stack.
inline constexpr size_t kUsualPorts = 16;

using NamedInputs = SmallVector<Session::Input, kUsualPorts>;

NamedInputs named_inputs(const char* const* names, const ferrule_value* const* inputs,
                         size_t count);

}  // namespace ferrule

struct ferrule_session_options {
  ferrule::SessionOptions options;
  std::shared_ptr<const ferrule::Stopping> stopping;
};

/// A session, and its description in the form that C reads.
struct ferrule_session {
  ferrule_session(std::shared_ptr<ferrule::Environment> environment, const ferrule::Source& source,
                  const ferrule_session_options& options);

  /// The caller's reference. Runs hold others.
  std::shared_ptr<const ferrule_session> self;
  ferrule::Session session;
  std::string fingerprint;
  std::string metadata_json;
  std::vector<std::string> providers;
  std::array<std::vector<ferrule_port>, 3> ports;  ///< By `ferrule_port_role`.

 private:
  ferrule_port describe(const ferrule::Port& port);

  std::deque<std::vector<int64_t>> shapes_;
  std::deque<std::vector<const char*>> dimension_names_;
};
