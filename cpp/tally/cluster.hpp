#pragma once

namespace infobound {

// Values that lie close together, known by their limits and first three moments.
struct Cluster {
  double weight;      // how many there are, or their total weight
  double low, high;   // no value lies outside
  double moments[3];  // the means of t, t^2 and t^3, with t = (value - low) / (high - low)
};

}  // namespace infobound
