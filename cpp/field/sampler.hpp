#pragma once

#include "lanes/random.hpp"

namespace infobound {

// A map from standard normals to a field: for a Gaussian one, linear and with mean zero. It is
// immutable, so threads can share it.
class Sampler {
 public:
  virtual ~Sampler() = default;

  virtual Index size() const = 0;
  // How many normals one draw takes.
  virtual Index dimension() const = 0;
  // Packs that `draw` needs: at least size(), rounded up to whole bundles.
  virtual Index workspace() const = 0;
  // Leaves the vector at the start of `work`.
  virtual void draw(Noise& noise, Real* work) const = 0;
};

}  // namespace infobound
