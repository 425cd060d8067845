#pragma once

#include <cuda.h>

#include <functional>

namespace stand_in {

/// Adds work to a stream, or to the graph that it is capturing. It is done only when someone waits.
CUresult enqueue(CUstream stream, std::function<void()> work);

}  // namespace stand_in
