#pragma once

namespace infobound {

// What a confidence limit needs to know of independent draws that cannot be negative.
struct Draws {
  double count, mean, variance, least;
};

// A number that the draws' true mean exceeds, except with probability e^{-evidence}, for every
// count and every law.
double least_mean(const Draws& draws, double evidence);

}  // namespace infobound
