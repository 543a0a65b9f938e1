// Quick passes over a stored sample.
#pragma once

#include <cstdint>
#include <span>

namespace infobound {

struct Scan {
  double low, high, mean;  // meaningless unless `finite`; the mean is rough
  bool finite;
  std::uint64_t fingerprint;  // changes with the values, but not with their order
};

Scan scan(std::span<const double> values);

// Whether neighbours, or the means of neighbouring stretches, are clearly alike. It errs on
// independent draws of any law about once in a million samples. Sorted values pass, since they
// keep no trace of the order in which they were drawn.
bool serially_correlated(std::span<const double> values, const Scan& summary);

}  // namespace infobound
