// Normals that the caller chooses, as a Markov chain or a Sobol design does.
#pragma once

#include <algorithm>
#include <memory>

#include "sampling/model.hpp"

namespace infobound {

// Hands out `count` normals, and then zeros.
class GivenNoise final : public Noise {
 public:
  GivenNoise(const Real* normals, Index count) : next_(normals), left_(count) {}
  void fill(Real* out, Index count) override {
    const Index known = std::min(count, left_);
    std::fill_n(std::copy_n(next_, known, out), count - known, 0.0);
    next_ += known, left_ -= known;
  }

 private:
  const Real* next_;
  Index left_;
};

// A model whose given numbers go on with its normals.
class GivenNoiseModel final : public Model {
 public:
  GivenNoiseModel(std::shared_ptr<const Model> base, Index normals)
      : base_(std::move(base)), normals_(normals) {
    check(base_ && base_->block() == 0 && normals >= 0, "this model cannot be given its normals");
  }

  Index given() const override { return base_->given() + normals_; }
  Index outputs() const override { return base_->outputs(); }
  Index workspace() const override { return base_->workspace(); }
  const Real* run(Noise&, const Real* given, Real* work) const override {
    GivenNoise noise(given + base_->given(), normals_);
    return base_->run(noise, given, work);
  }

 private:
  std::shared_ptr<const Model> base_;
  Index normals_;
};

}  // namespace infobound
