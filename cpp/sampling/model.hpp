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
  // Returns the solution, which lies somewhere in `work`.
  virtual const Real* run(Noise& noise, const Real* given, Real* work) const = 0;
};

}  // namespace infobound
