#pragma once

#include "lanes/random.hpp"

namespace infobound {

// What the sampling loop runs: noise in, a solution out, with one sample in each lane. It is
// immutable, so threads can share it.
class Model {
 public:
  virtual ~Model() = default;

  // How many numbers the caller draws for each sample.
  virtual Index given() const = 0;
  virtual Index outputs() const = 0;
  virtual Index workspace() const = 0;

  // A model has one of these two, whose results lie somewhere in `work`. The first solves one pack.
  virtual const Real* run(Noise&, const Real* /*given*/, Real* /*work*/) const { return nullptr; }
  // The second solves up to block() packs in any order, and returns their solutions in turn.
  virtual const Real* run_block(const Stream&, std::uint64_t /*first*/, Index /*count*/,
                                const double* /*given*/, Real* /*work*/) const {
    return nullptr;
  }
  virtual Index block() const { return 0; }
};

}  // namespace infobound
