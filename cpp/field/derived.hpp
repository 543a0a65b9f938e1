// Samplers of fields that are not linear in their normals, or are not drawn at all.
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
