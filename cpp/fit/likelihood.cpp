#include "fit/likelihood.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <limits>

#include "sparse/front.hpp"

namespace infobound {
namespace {

using Model = CovarianceModel;

// Below this share of the sill, rounding decides a pivot.
constexpr double kLeastPivot = 1e-11;

// Takes an offset to lengths along the term's own axes.
Eigen::Matrix3d metric(const double* term) {
  const Eigen::Matrix3d turn = (Eigen::AngleAxisd(term[4], Eigen::Vector3d::UnitZ()) *
                                Eigen::AngleAxisd(term[5], Eigen::Vector3d::UnitY()) *
                                Eigen::AngleAxisd(term[6], Eigen::Vector3d::UnitX()))
                                   .toRotationMatrix();
  const Eigen::Vector3d inverse(std::exp(-term[1]), std::exp(-term[2]), std::exp(-term[3]));
  return inverse.asDiagonal() * turn.transpose();
}

// out = matrix(lane) * place, for every place.
template <class Matrix>
void transform(const std::vector<Place>& places, const Matrix& matrix, Place* out) {
  double by_lane[9][kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const Eigen::Matrix3d own = matrix(lane);
    for (int k = 0; k < 9; ++k) by_lane[k][lane] = own(k);
  }
  Real entries[9];
  for (int k = 0; k < 9; ++k) entries[k] = Real::load(by_lane[k]);
  for (const Place& x : places) {
    for (int k = 0; k < 3; ++k)
      (*out)[k] = fma(entries[k], x[0], fma(entries[k + 3], x[1], entries[k + 6] * x[2]));
    ++out;
  }
}

}  // namespace

Likelihood::Likelihood(const CovarianceModel& model, Index size, Index trend_terms)
    : model_(model),
      size_(size),
      values_at_(size + trend_terms),
      identity_at_(values_at_ + 1),
      places_(size, Place{}),
      scaled_(size * model.terms.size()),
      moved_(size * model.free.size()),
      sides_(size * (trend_terms + 1), 0.0),
      variances_(model.terms.size(), 0.0),
      pushes_(size * model.free.size()),
      gradient_(model.free.size()),
      information_(model.free.size() * model.free.size()),
      front_(front::triangle(identity_at_ + size)),
      nugget_(0.0) {}

void Likelihood::load(int lane, const double* sites, const Id* rows, const double* values) {
  const Index terms = values_at_ - size_;
  for (Index i = 0; i < size_; ++i) {
    const double* const site = sites + rows[i] * (3 + terms);
    for (int k = 0; k < 3; ++k) places_[i][k].set(lane, site[k]);
    for (Index k = 0; k < terms; ++k) sides_[k * size_ + i].set(lane, site[3 + k]);
    sides_[terms * size_ + i].set(lane, values[i]);
  }
}

void Likelihood::evaluate(std::span<const Small, kLanes> slots, bool with_slopes) {
  with_slopes_ = with_slopes;
  place(slots);
  fill();
  eliminate();
  if (with_slopes) differentiate();
}

void Likelihood::place(std::span<const Small, kLanes> slots) {
  for (int lane = 0; lane < kLanes; ++lane)
    nugget_.set(lane, Model::kNuggetUnit * std::expm1(slots[lane][model_.slots() - 1]));
  for (Index term = 0; term < length(model_.terms); ++term) {
    const Index first = term * Model::kTermSlots;
    for (int lane = 0; lane < kLanes; ++lane)
      variances_[term].set(lane, std::exp(slots[lane][first]));
    transform(
        places_, [&](int lane) { return metric(&slots[lane][first]); }, &scaled_[term * size_]);
  }
  for (Index k = 0; with_slopes_ && k < length(model_.free); ++k) {
    const Model::Free& free = model_.free[k];
    if (free.slot % Model::kTermSlots == 0) continue;
    // Twice the metric's derivative, by central differences, gives that of d^2.
    const auto twice_derivative = [&](int lane) -> Eigen::Matrix3d {
      constexpr double kStep = 1e-5;
      const auto at = [&](double step) {
        Small shifted = slots[lane];
        shifted.segment(free.slot, free.count).array() += step;
        return metric(&shifted[free.slot - free.slot % Model::kTermSlots]);
      };
      return (at(kStep) - at(-kStep)) / kStep;
    };
    transform(places_, twice_derivative, &moved_[k * size_]);
  }
}

void Likelihood::fill() {
  for (Index i = 0; i < size_; ++i) {
    Real* const entries = row(i);
    std::fill_n(entries, i, 0.0);
    entries[i] = nugget_;
    for (Index term = 0; term < length(model_.terms); ++term) {
      const Place* const u = &scaled_[term * size_];
      const Correlation& correlation = model_.terms[term];
      const Real variance = variances_[term];
      for (Index j = 0; j < i; ++j)
        entries[j] =
            fma(variance, correlation.at_square(squared_distance(u[i], u[j])).value, entries[j]);
      entries[i] += variance;
    }
  }
  for (Index i = size_; i < identity_at_; ++i)
    std::fill_n(std::copy_n(&sides_[(i - size_) * size_], size_, row(i)), i + 1 - size_, 0.0);
}

// Eliminating the covariance C leaves -B' C^-1 B, for the rows B below it. Each row of the identity
// joins only when its column is reached, so the inverse costs no more than it must.
void Likelihood::eliminate() {
  using front::Step;
  const Index width = round_up(std::clamp<Index>(size_ / 8, 8, 48), front::kTile);
  Index rows = identity_at_;
  for (Index begin = 0; begin < size_; begin += width) {
    const Index end = std::min(begin + width, size_);
    for (; with_slopes_ && rows < identity_at_ + end; ++rows) {
      std::fill(row(rows) + begin, row(rows + 1), 0.0);
      row(rows)[rows - identity_at_] = 1.0;
    }
    front::corner<Step::kFactor>(front_.data(), begin, end, begin, end);
    front::rectangle<Step::kFactor>(front_.data(), end, rows, begin, end, begin, end);
    front::update<Step::kSubtract>(front_.data(), rows, end, rows, begin, end);
  }
  // Then the trend. Only REML takes it out of the inverse as well.
  const Index last = model_.restricted ? rows : values_at_;
  for (Index pivot = size_; pivot < values_at_; ++pivot) {
    const Real inverse = 1.0 / row(pivot)[pivot];
    for (Index i = pivot + 1; i < rows; ++i) {
      const Real share = row(i)[pivot] * inverse;
      for (Index j = pivot + 1; j <= std::min(i, last); ++j) row(i)[j] -= share * row(j)[pivot];
    }
  }
  squares_ = -row(values_at_)[values_at_];
  const Index freedom = size_ - (model_.restricted ? values_at_ - size_ : 0);
  scale_ = model_.scaled ? squares_ / double(freedom) : 1.0;
}

// With P the inverse, a = P y and D a parameter's derivative of C, the gradient is half the sum of
// (a a' / scale - P) * D. The information needs each "push" D a.
void Likelihood::differentiate() {
  const Index count = length(model_.free);
  const auto minus_inverse = [&](Index i) { return row(identity_at_ + i) + identity_at_; };
  std::vector<Real> a(size_);
  std::vector<Correlation::Value> pairs(size_);
  for (Index i = 0; i < size_; ++i) a[i] = -row(identity_at_ + i)[values_at_];
  std::fill(pushes_.begin(), pushes_.end(), 0.0);
  std::fill(gradient_.begin(), gradient_.end(), 0.0);

  for (Index term = 0; term <= length(model_.terms); ++term)
    for (Index i = 0; i < size_; ++i) {
      const bool is_nugget = term == length(model_.terms);
      const Place* const u = scaled_.data() + term * size_;
      const Real* const others = minus_inverse(i);
      for (Index j = 0; !is_nugget && j < i; ++j)
        pairs[j] = model_.terms[term].at_square(squared_distance(u[i], u[j]));
      for (Index k = 0; k < count; ++k) {
        if (model_.free[k].slot / Model::kTermSlots != term) continue;
        const bool is_variance = model_.free[k].slot % Model::kTermSlots == 0;
        const Real size = is_nugget ? nugget_ + Model::kNuggetUnit : variances_[term];
        const Place* const moved = &moved_[k * size_];
        Real* const push = &pushes_[k * size_];
        Real trace = is_variance ? 0.5 * size * others[i] : 0.0;
        Real own = is_variance ? size * a[i] : 0.0;
        for (Index j = 0; !is_nugget && j < i; ++j) {
          const Real entry =
              size * (is_variance ? pairs[j].value
                                  : pairs[j].slope * offsets_dot(u[i], u[j], moved[i], moved[j]));
          trace = fma(entry, others[j], trace);
          own = fma(entry, a[j], own);
          push[j] = fma(entry, a[i], push[j]);
        }
        push[i] += own;
        gradient_[k] += trace;
      }
    }

  Real along[kMostSlots];
  std::vector<Real> solved(size_);
  for (Index k = 0; k < count; ++k) {
    const Real* const push = &pushes_[k * size_];
    along[k] = 0.0;
    for (Index i = 0; i < size_; ++i) {
      const Real* const others = minus_inverse(i);
      Real own = others[i] * push[i];
      for (Index j = 0; j < i; ++j) {
        own = fma(others[j], push[j], own);
        solved[j] = fma(others[j], push[i], solved[j]);
      }
      solved[i] = own;
      along[k] = fma(a[i], push[i], along[k]);
    }
    gradient_[k] += 0.5 * along[k] / scale_;
    for (Index l = 0; l <= k; ++l) {
      Real total = model_.scaled ? along[k] * along[l] / squares_ : 0.0;
      for (Index i = 0; i < size_; ++i) total = fma(solved[i], pushes_[l * size_ + i], total);
      information_[k * count + l] = information_[l * count + k] = -0.5 * total / scale_;
    }
  }
}

Likelihood::Point Likelihood::result(int lane) const {
  const Index terms = values_at_ - size_, count = with_slopes_ ? length(model_.free) : 0;
  Point point{-std::numeric_limits<double>::infinity(), scale_[lane], Small(terms), Small(count),
              SmallMatrix(count, count)};
  double sill = nugget_[lane], log_determinant = 0, product = 1;
  for (const Real& variance : variances_) sill += variance[lane];
  const double root = std::sqrt(sill);
  for (Index i = 0; i < size_; ++i) {
    const double inverse = row(i)[i][lane] * root;
    if (!(inverse * inverse * kLeastPivot < 1)) return point;
    if ((product *= inverse) > 1e200 || i + 1 == size_) {
      log_determinant -= 2 * std::log(product);
      product = 1;
    }
  }
  log_determinant += double(size_) * std::log(sill);
  for (Index k = terms - 1; k >= 0; --k) {
    const Index at = size_ + k;
    double side = row(values_at_)[at][lane];
    for (Index l = k + 1; l < terms; ++l) side -= row(size_ + l)[at][lane] * point.trend[l];
    point.trend[k] = side / row(at)[at][lane];
    if (model_.restricted) log_determinant += std::log(-row(at)[at][lane]);
  }
  for (Index k = 0; k < count; ++k) {
    point.gradient[k] = gradient_[k][lane];
    for (Index l = 0; l < count; ++l) point.information(k, l) = information_[k * count + l][lane];
  }
  const double freedom = double(size_ - (model_.restricted ? terms : 0));
  const double value = -0.5 * (freedom * std::log(2 * std::numbers::pi * point.scale) +
                               log_determinant + squares_[lane] / point.scale);
  if (std::isfinite(value) && point.trend.allFinite() && point.gradient.allFinite() &&
      point.information.allFinite())
    point.log_likelihood = value;
  return point;
}

}  // namespace infobound
