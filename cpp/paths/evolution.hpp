// Carries a vector of masses through a matrix with no negative entry. Nothing cancels, so even a
// tiny mass keeps its relative accuracy; and what underflows is replaced by more, never by less.
#pragma once

#include <functional>

#include "sparse/rows.hpp"

namespace infobound {

// No mass is left below this share of the total.
inline constexpr double kLeastMass = 1e-250;

// Each replaces `masses` by a result that sums to one, and returns the log of the factor taken out.
// No column of the matrix may sum to more than one. `poll` is called now and then, and may throw.

// The matrix to the power `steps`, times the masses.
double iterate(const SparseRows& matrix, Index steps, std::span<double> masses,
               const std::function<void()>& poll);
// exp(time (matrix - 1)) times the masses, by uniformisation.
double uniformise(const SparseRows& matrix, double time, std::span<double> masses,
                  const std::function<void()>& poll);

}  // namespace infobound
