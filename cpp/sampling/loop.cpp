#include "sampling/loop.hpp"

#include <algorithm>

#include "lanes/parallel.hpp"
#include "sampling/arrays.hpp"

namespace infobound {
namespace {

constexpr Index kMostPacksInBlock = 128;

}  // namespace

Loop::Loop(std::shared_ptr<const Model> model, const std::vector<Program::Step>& steps,
           std::vector<Index> tallied, std::vector<Index> stored,
           std::vector<std::pair<Index, Index>> spans, Stream stream, int threads,
           std::shared_ptr<Workspaces> workspaces)
    : model_(std::move(model)),
      program_(steps, model_->outputs()),
      tallied_(std::move(tallied)),
      stored_(std::move(stored)),
      spans_(std::move(spans)),
      stored_width_(length(stored_)),
      stream_(stream),
      workers_(std::max(threads, 1)),
      workspaces_(std::move(workspaces)) {
  for (const auto* kept : {&tallied_, &stored_})
    for (Index index : *kept)
      check(0 <= index && index < program_.registers(), "a goal's register does not exist");
  for (const auto& [start, size] : spans_) {
    check(0 <= start && 0 <= size && start + size <= model_->outputs(),
          "a span lies outside the solution");
    stored_width_ += size;
  }
}

Loop::~Loop() {
  for (Worker& worker : workers_)
    if (!worker.work.empty()) workspaces_->give_back(std::move(worker.work));
}

void Loop::run_block(Worker& worker, std::uint64_t first, Index count, const double* given,
                     double* stored) const {
  // Sized by the thread that uses it, which puts it in that thread's own memory.
  if (worker.work.empty()) worker.work = workspaces_->take(model_->workspace());
  worker.given.resize(model_->given());
  worker.registers.resize(program_.registers());
  const Index packs = divide_up(count, kLanes);
  worker.results.resize(tallied_.size() * packs);
  worker.tallies.resize(tallied_.size());
  const Real* const solved = model_->run_block(stream_, first, count, given, worker.work.data());
  const auto solve = [&](Index done, Index lanes) {
    if (solved) return solved + done / kLanes * model_->outputs();
    RandomNoise noise(stream_, first + done);
    if (given_width())
      rows_to_lanes(given + done * given_width(), lanes, given_width(), worker.given.data());
    return model_->run(noise, worker.given.data(), worker.work.data());
  };
  for (Index done = 0; done < count; done += kLanes) {
    const Index lanes = std::min<Index>(kLanes, count - done);
    const Real* const solution = solve(done, lanes);
    Real health = program_.run(solution, worker.registers.data());
    for (Index k = 0; k < length(tallied_); ++k)
      health = fma(worker.results[k * packs + done / kLanes] = worker.registers[tallied_[k]], 0.0,
                   health);
    // A healthy lane is zero, and `max` turns a NaN into -1.
    if (any_less(max(health, -1.0), 0.0))
      for (Index lane = 0; lane < lanes; ++lane)
        if (health[lane] != 0) throw SampleFailure(first + done + lane);

    double* row = stored + done * stored_width_;
    for (Index index : stored_)
      lanes_to_rows(&worker.registers[index], lanes, 1, stored_width_, row++);
    for (const auto& [start, size] : spans_)
      lanes_to_rows(solution + start, lanes, size, stored_width_, take(row, size));
  }
  for (Index k = 0; k < length(tallied_); ++k)
    worker.tallies[k].add(
        {reinterpret_cast<const double*>(&worker.results[k * packs]), std::size_t(count)});
}

void Loop::advance(std::uint64_t first, Index count, const double* given, double* stored) {
  const Index threads = length(workers_);
  const Index share = divide_up(count, kLanes * threads), most = model_->block();
  const Index block = kLanes * std::max<Index>(most ? divide_up(share, divide_up(share + 1, most))
                                                    : std::min(share / 32, kMostPacksInBlock),
                                               1);
  parallel_for(divide_up(count, block), int(threads), [&](Index item, int thread) {
    const Index start = item * block;
    run_block(workers_[thread], first + start, std::min(block, count - start),
              given + start * given_width(), stored + start * stored_width_);
  });
}

std::vector<Tally> Loop::tallies() const {
  std::vector<Tally> totals(tallied_.size());
  for (const Worker& worker : workers_)
    for (Index k = 0; k < length(worker.tallies); ++k) totals[k].merge(worker.tallies[k]);
  return totals;
}

}  // namespace infobound
