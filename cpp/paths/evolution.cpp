#include "paths/evolution.hpp"

#include <cmath>

namespace infobound {
namespace {

// Keeps clear of subnormal numbers, which are slow.
constexpr double kNegligible = 1e-280;

class Multiplier {
 public:
  Multiplier(const SparseRows& matrix, Index size, const std::function<void()>& poll)
      : matrix_(matrix), poll_(poll), next_(size) {
    check(matrix.has_shape(size, size), "the matrix does not match the masses");
  }

  // Returns the sum of the result.
  double operator()(std::vector<double>& vector, double factor) {
    double total = 0;
    for (Index i = 0; i < length(next_); ++i) {
      const double sum = matrix_.times(i, vector.data());
      total += next_[i] = sum < kNegligible ? 0 : sum * factor;
    }
    vector.swap(next_);
    if ((work_ += length(matrix_.values) + 8) > 1 << 25) work_ = 0, poll_();
    return total;
  }

 private:
  const SparseRows& matrix_;
  const std::function<void()>& poll_;
  std::vector<double> next_;
  Index work_ = 0;
};

double normalise(std::span<const double> from, std::span<double> to) {
  const double total = std::reduce(from.begin(), from.end()) + kLeastMass, scale = 1 / total;
  for (Index i = 0; i < length(to); ++i) to[i] = (from[i] + 1e-270) * scale + kLeastMass;
  return std::log(total);
}

}  // namespace

double iterate(const SparseRows& matrix, Index steps, std::span<double> masses,
               const std::function<void()>& poll) {
  Multiplier multiply(matrix, length(masses), poll);
  std::vector<double> vector(masses.begin(), masses.end());
  long double log_factor = 0;
  for (Index step = 0; step < steps; ++step)
    multiply(vector, 1), log_factor += normalise(vector, vector);
  std::copy(vector.begin(), vector.end(), masses.begin());
  return double(log_factor);
}

double uniformise(const SparseRows& matrix, double time, std::span<double> masses,
                  const std::function<void()>& poll) {
  check(0 <= time && time < 1e15, "the time is out of range");
  Multiplier multiply(matrix, length(masses), poll);
  // A longer stretch would overflow.
  const Index stretches = Index(std::ceil(time / 600));
  const double stretch = time / double(std::max<Index>(stretches, 1));
  long double log_factor = 0;
  for (Index done = 0; done < stretches; ++done) {
    std::vector<double> term(masses.begin(), masses.end());
    // The series ends once no mass changes, or all that is left is below the least.
    double total = 1, size = 1;
    bool changing = true;
    for (double k = 1; changing && (k < 2 * stretch + 1 || size > kLeastMass / 4 * total); ++k) {
      total += size = multiply(term, stretch / k);
      changing = k < stretch;
      for (Index i = 0; i < length(term); ++i) changing |= term[i] > 1e-18 * (masses[i] += term[i]);
    }
    log_factor += normalise(masses, masses) - stretch;
  }
  return double(log_factor);
}

}  // namespace infobound
