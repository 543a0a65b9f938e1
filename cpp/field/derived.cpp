#include "field/derived.hpp"

#include <algorithm>

namespace infobound {

MappedSampler::MappedSampler(std::shared_ptr<const Sampler> base, std::vector<double> shift,
                             std::vector<double> table, double reach)
    : base_(std::move(base)), shift_(std::move(shift)), table_(std::move(table)), reach_(reach) {
  check(base_ && length(shift_) == size() && table_.size() > 1 && reach > 0,
        "the table does not match the field");
  table_.push_back(table_.back());
}

void MappedSampler::draw(Noise& noise, Real* work) const {
  base_->draw(noise, work);
  const double last = double(table_.size() - 2), scale = last / (2 * reach_);
  for (Index cell = 0; cell < size(); ++cell) {
    double at[kLanes];
    min(max((work[cell] + (shift_[cell] + reach_)) * scale, 0.0), last).store(at);
    for (double& x : at) {
      const double* const entry = &table_[Index(x)];
      x = entry[0] + (x - double(Index(x))) * (entry[1] - entry[0]);
    }
    work[cell] = Real::load(at);
  }
}

GatheredSampler::GatheredSampler(std::shared_ptr<const Sampler> base, std::vector<Index> parents)
    : base_(std::move(base)), parents_(std::move(parents)) {
  const auto exists = [&](Index parent) { return 0 <= parent && parent < base_->size(); };
  check(base_ && std::all_of(parents_.begin(), parents_.end(), exists),
        "a parent cell does not exist");
}

void GatheredSampler::draw(Noise& noise, Real* work) const {
  Real* const coarse = work + round_up(size(), kBundle);
  base_->draw(noise, coarse);
  for (Index parent : parents_) *work++ = coarse[parent];
}

SummedSampler::SummedSampler(std::shared_ptr<const Sampler> first,
                             std::shared_ptr<const Sampler> second)
    : first_(std::move(first)), second_(std::move(second)) {
  check(first_ && second_ && first_->size() == second_->size(), "the fields differ in size");
}

void SummedSampler::draw(Noise& noise, Real* work) const {
  Real* const other = work + first_->workspace();
  first_->draw(noise, work);
  second_->draw(noise, other);
  for (Index cell = 0; cell < size(); ++cell) work[cell] += other[cell];
}

StoredSampler::StoredSampler(std::vector<double> fields, Index size)
    : fields_(std::move(fields)), size_(size) {
  check(size > 0 && !fields_.empty() && length(fields_) % size == 0, "the fields are not whole");
}

void StoredSampler::draw(Noise& noise, Real* work) const {
  const std::uint64_t count = fields_.size() / size_;
  for (int lane = 0; lane < kLanes; ++lane) {
    const double* const field = &fields_[(noise.first_sample() + lane) % count * size_];
    for (Index cell = 0; cell < size_; ++cell) work[cell].set(lane, field[cell]);
  }
}

}  // namespace infobound
