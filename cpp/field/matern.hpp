#pragma once

#include <vector>

namespace infobound {

// The Matern correlation at a distance measured in lengths. Smoothness 1/2 is the exponential
// e^{-d}, and infinite smoothness is the squared exponential e^{-d^2/2}.
class Matern {
 public:
  explicit Matern(double smoothness);
  double operator()(double distance) const;

 private:
  double smoothness_;
  // Without a closed form: the sum of weight * e^{-rate d^2}, with rates rising.
  struct Term {
    double weight, rate;
  };
  std::vector<Term> mixture_;
};

}  // namespace infobound
