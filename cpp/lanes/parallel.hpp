// The one parallel loop. Without OpenMP it runs serially.
#pragma once

#include <functional>

#include "lanes/check.hpp"

namespace infobound {

// The CPUs that this process may use, or OMP_NUM_THREADS where that is set.
int default_threads();

// Calls work(item, worker) for each item below `items`, with worker < threads. No two calls with
// one worker overlap. If any throw, the exception of the lowest item is rethrown in the caller.
void parallel_for(Index items, int threads, const std::function<void(Index, int)>& work);

}  // namespace infobound
