// Samplers that are made from others, or from stored fields.
#pragma once

#include <memory>
#include <vector>

#include "field/sampler.hpp"

namespace infobound {

// table(base + shift), cell by cell. The table is linear between its evenly spaced entries, which
// run from -reach to reach, and constant beyond them.
class MappedSampler final : public Sampler {
 public:
  MappedSampler(std::shared_ptr<const Sampler> base, std::vector<double> shift,
                std::vector<double> table, double reach);

  Index size() const override { return base_->size(); }
  Index dimension() const override { return base_->dimension(); }
  Index workspace() const override { return base_->workspace(); }
  void draw(Noise& noise, Real* work) const override;

 private:
  std::shared_ptr<const Sampler> base_;
  std::vector<double> shift_, table_;
  double reach_;
};

// Cell i copies the base's cell parents[i].
class GatheredSampler final : public Sampler {
 public:
  GatheredSampler(std::shared_ptr<const Sampler> base, std::vector<Index> parents);

  Index size() const override { return length(parents_); }
  Index dimension() const override { return base_->dimension(); }
  Index workspace() const override { return round_up(size(), kBundle) + base_->workspace(); }
  void draw(Noise& noise, Real* work) const override;

 private:
  std::shared_ptr<const Sampler> base_;
  std::vector<Index> parents_;
};

// Two independent fields added together. The first takes the first normals.
class SummedSampler final : public Sampler {
 public:
  SummedSampler(std::shared_ptr<const Sampler> first, std::shared_ptr<const Sampler> second);

  Index size() const override { return first_->size(); }
  Index dimension() const override { return first_->dimension() + second_->dimension(); }
  Index workspace() const override { return first_->workspace() + second_->workspace(); }
  void draw(Noise& noise, Real* work) const override;

 private:
  std::shared_ptr<const Sampler> first_, second_;
};

// Sample i is row i of `fields`, which start again when they run out.
class StoredSampler final : public Sampler {
 public:
  StoredSampler(std::vector<double> fields, Index size);

  Index size() const override { return size_; }
  Index dimension() const override { return 0; }
  Index workspace() const override { return round_up(size_, kBundle); }
  void draw(Noise& noise, Real* work) const override;

 private:
  std::vector<double> fields_;
  Index size_;
};

}  // namespace infobound
