#include "sampling/loop.hpp"

#include <algorithm>

#include "lanes/parallel.hpp"

namespace infobound {
namespace {

constexpr Index kMostPacksInBlock = 128;

}  // namespace

Loop::Loop(std::shared_ptr<const Model> model, const std::vector<Program::Step>& steps,
           std::vector<Index> tallied, std::vector<Index> stored, Stream stream, int threads)
    : model_(std::move(model)),
      program_(steps, model_->outputs()),
      tallied_(std::move(tallied)),
      stored_(std::move(stored)),
      stream_(stream),
      workers_(std::max(threads, 1)) {
  for (const auto* kept : {&tallied_, &stored_})
    for (Index index : *kept)
      check(0 <= index && index < program_.registers(), "a goal's register does not exist");
}

// Leaves one row of kMostPacksInBlock results for each tallied and then each stored register.
void Loop::run_block(Worker& worker, std::uint64_t first, Index count) const {
  // Sized by the thread that uses it, which puts it in that thread's own memory.
  worker.work.resize(model_->workspace());
  worker.registers.resize(program_.registers());
  worker.results.resize((tallied_.size() + stored_.size()) * kMostPacksInBlock);
  worker.tallies.resize(tallied_.size());
  for (Index done = 0; done < count; done += kLanes) {
    RandomNoise noise(stream_, first + done);
    const Real health =
        program_.run(model_->run(noise, worker.work.data()), worker.registers.data());
    if (sum(health) != 0)
      for (Index lane = 0; lane < std::min<Index>(kLanes, count - done); ++lane)
        if (health[lane] != 0) throw SampleFailure(first + done + lane);
    Index place = done / kLanes;
    for (const auto* kept : {&tallied_, &stored_})
      for (Index index : *kept) {
        worker.results[place] = worker.registers[index];
        place += kMostPacksInBlock;
      }
  }
}

void Loop::advance(std::uint64_t first, Index count, double* stored) {
  const Index threads = length(workers_);
  const Index block =
      kLanes * std::clamp<Index>(count / (kLanes * 32 * threads), 1, kMostPacksInBlock);
  parallel_for(divide_up(count, block), int(threads), [&](Index item, int thread) {
    Worker& worker = workers_[thread];
    const Index start = item * block, size = std::min(block, count - start);
    run_block(worker, first + start, size);
    const auto row = [&](Index k) {
      return reinterpret_cast<const double*>(&worker.results[k * kMostPacksInBlock]);
    };
    for (Index k = 0; k < length(tallied_); ++k) worker.tallies[k].add({row(k), row(k) + size});
    for (Index k = 0; k < length(stored_); ++k)
      std::copy_n(row(length(tallied_) + k), size, stored + k * count + start);
  });
}

std::vector<Tally> Loop::tallies() const {
  std::vector<Tally> totals(tallied_.size());
  for (const Worker& worker : workers_)
    for (Index k = 0; k < length(worker.tallies); ++k) totals[k].merge(worker.tallies[k]);
  return totals;
}

}  // namespace infobound
