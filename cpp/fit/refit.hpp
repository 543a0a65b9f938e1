#pragma once

#include <functional>

#include "fit/likelihood.hpp"

namespace infobound {

// Data sets of one size. Each has a row in `rows`, which picks its sites, and one in `values`.
struct DataSets {
  Index count, size, trend_terms;
  const double* sites;
  const Id* rows;
  const double* values;
};

// A result holds these, then the model's slots, and then the trend's coefficients.
enum FitColumn { kLogLikelihood, kScale, kSteps, kConverged, kFitColumns };

// Climbs from each data set's own `starts`, of which all have as many, and writes a result for
// each. No result depends on the others, or on the threads. `poll` may throw, to interrupt.
void refit(const CovarianceModel& model, const DataSets& data, std::span<const double> starts,
           double tolerance, int most_steps, int threads, const std::function<void()>& poll,
           double* results);

}  // namespace infobound
