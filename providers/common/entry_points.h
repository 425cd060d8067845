#pragma once

#include "ferrule/provider.h"

// The functions of a provider's table that are the same whatever its handles hold. The types are
// deduced from the table's fields. `kGuard` is `guarded`, or a function like it.

namespace ferrule::entry_points {

template <typename Object>
ferrule_code release(Object* object, ferrule_call* /*call*/) {
  delete object;
  return FERRULE_OK;
}

/// Calls the `claim_nodes` in the namespace of the provider's device.
template <auto kGuard, typename Device>
ferrule_code claim(Device* device, ferrule_call* call, const ferrule_graph* graph) {
  return kGuard(device->host(), call, [&] { claim_nodes(*device, call, *graph); });
}

template <auto kGuard, typename Device, typename Executable>
ferrule_code compile(Device* device, ferrule_call* call, const ferrule_graph* graph,
                     Executable** executable) {
  return kGuard(device->host(), call, [&] { *executable = new Executable(*device, call, *graph); });
}

template <auto kGuard, typename Executable, typename Instance>
ferrule_code bind(Executable* executable, ferrule_call* call,
                  const ferrule_graph_value* const* values, size_t count, size_t* scratch_bytes,
                  Instance** instance) {
  return kGuard(executable->host(), call, [&] {
    *instance = new Instance(*executable, {values, count});
    *scratch_bytes = (*instance)->scratch_bytes();
  });
}

}  // namespace ferrule::entry_points
