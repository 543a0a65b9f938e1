#pragma once

#include <memory>

#include "lanes/workspaces.hpp"
#include "sampling/model.hpp"
#include "sampling/program.hpp"
#include "tally/tally.hpp"

namespace infobound {

// The one sampling loop: draw, solve, evaluate and tally, with no allocation along the way.
class Loop {
 public:
  // `tallied` and `stored` name the program's registers to keep in each way. `spans` are whole
  // stretches of the solution, each a start and a length, to store after those.
  Loop(std::shared_ptr<const Model> model, const std::vector<Program::Step>& steps,
       std::vector<Index> tallied, std::vector<Index> stored,
       std::vector<std::pair<Index, Index>> spans, Stream stream, int threads,
       std::shared_ptr<Workspaces> workspaces);
  ~Loop();

  Index given_width() const { return model_->given(); }
  Index stored_width() const { return stored_width_; }
  // Runs samples first to first + count - 1, which have one row each in `given` and `stored`.
  // Throws SampleFailure for the first sample that fails, or would tally an infinity.
  void advance(std::uint64_t first, Index count, const double* given, double* stored);
  // Of all the samples so far.
  std::vector<Tally> tallies() const;

 private:
  struct Worker {
    Buffer<Real> work, given, registers, results;
    std::vector<Tally> tallies;
  };
  void run_block(Worker& worker, std::uint64_t first, Index count, const double* given,
                 double* stored) const;

  std::shared_ptr<const Model> model_;
  Program program_;
  std::vector<Index> tallied_, stored_;
  std::vector<std::pair<Index, Index>> spans_;
  Index stored_width_;
  Stream stream_;
  std::vector<Worker> workers_;
  std::shared_ptr<Workspaces> workspaces_;
};

struct SampleFailure : std::runtime_error {
  explicit SampleFailure(std::uint64_t index) : runtime_error(std::to_string(index)) {}
};

}  // namespace infobound
