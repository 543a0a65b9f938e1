#pragma once

#include <memory>

#include "sampling/model.hpp"
#include "sampling/program.hpp"
#include "tally/tally.hpp"

namespace infobound {

// The one sampling loop: draw, solve, evaluate and tally, with no allocation along the way.
class Loop {
 public:
  // `tallied` and `stored` name the program's registers to keep in each way.
  Loop(std::shared_ptr<const Model> model, const std::vector<Program::Step>& steps,
       std::vector<Index> tallied, std::vector<Index> stored, Stream stream, int threads);

  Index stored_count() const { return length(stored_); }
  // Runs samples first to first + count - 1, and writes one row of `count` numbers for each stored
  // register. Throws SampleFailure for the first sample that is not finite.
  void advance(std::uint64_t first, Index count, double* stored);
  // Of all the samples so far.
  std::vector<Tally> tallies() const;

 private:
  struct Worker {
    std::vector<Real> work, registers, results;
    std::vector<Tally> tallies;
  };
  void run_block(Worker& worker, std::uint64_t first, Index count) const;

  std::shared_ptr<const Model> model_;
  Program program_;
  std::vector<Index> tallied_, stored_;
  Stream stream_;
  std::vector<Worker> workers_;
};

struct SampleFailure : std::runtime_error {
  explicit SampleFailure(std::uint64_t index) : runtime_error(std::to_string(index)) {}
};

}  // namespace infobound
