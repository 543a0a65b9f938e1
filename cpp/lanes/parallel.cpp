#include "lanes/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef _LIBGOMP_OMP_LOCK_DEFINED
#include <pthread.h>
#endif

namespace infobound {

#ifdef _OPENMP

#ifdef _LIBGOMP_OMP_LOCK_DEFINED
// A forked child would wait for ever on libgomp's threads, so they are let go before each fork.
[[maybe_unused]] static const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);
#endif

int default_threads() { return omp_get_max_threads(); }

static void run_team(Index items, int threads, const std::function<void(Index, int)>& work) {
  std::atomic<Index> next = 0, first_failure = items;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  for (Index item; (item = next++) < first_failure;) {
    try {
      work(item, omp_get_thread_num());
    } catch (...) {
#pragma omp critical(infobound_failure)
      if (item < first_failure) {
        first_failure = item;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

#else

int default_threads() { return 1; }

#endif

void parallel_for(Index items, [[maybe_unused]] int threads,
                  const std::function<void(Index, int)>& work) {
#ifdef _OPENMP
  if (threads > 1 && items > 1)
    return run_team(items, static_cast<int>(std::min<Index>(threads, items)), work);
#endif
  for (Index item = 0; item < items; ++item) work(item, 0);
}

}  // namespace infobound
