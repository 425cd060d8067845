#pragma once

#include <cstdint>

#include "ferrule/ferrule.hpp"
#include "interpreter.h"

namespace ferrule::python {

/// Runs `session` without the GIL, and returns a list of the results.
///
/// `feed` is a dict of plain arrays (see `wrap_if_plain`) and `Value`s. If it is anything else,
/// nothing runs and the result is None, so that the caller can convert it and call again.
/// `targets` is None, or a list with an entry for each output: None, or a `Value` that receives
/// the result, in whose place the returned list has None.
nb::object run(const Session& session, const nb::list& output_names, nb::handle feed,
               const RunOptions* options, nb::handle targets);

/// Starts a run on the session's pool, a thread of which then calls `callback` with a
/// `FinishedRun`. `feed` must be as `run` takes it.
void run_async(nb::handle session, const nb::list& output_names, nb::handle feed,
               nb::handle options, nb::handle callback);

void bind_finished_run(nb::module_& module);

/// How many runs have succeeded in this process.
uint64_t completed_runs();

}  // namespace ferrule::python
