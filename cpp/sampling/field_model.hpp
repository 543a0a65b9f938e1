#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "field/sampler.hpp"
#include "flow/flow.hpp"
#include "sampling/model.hpp"

namespace infobound {

// A Gaussian field, taken as the logarithm of a flow problem's conductivity.
class FieldModel final : public Model {
 public:
  FieldModel(std::shared_ptr<const Sampler> sampler, std::span<const double> mean,
             std::shared_ptr<const Flow> flow);

  Index given() const override { return flow_->given(); }
  Index outputs() const override { return flow_->outputs(); }
  // The flow reuses all of the sampler's workspace but the field itself.
  Index workspace() const override {
    return std::max(sampler_->workspace(), length(mean_) + flow_->workspace());
  }
  const Real* run(Noise& noise, const Real* given, Real* work) const override;

 private:
  std::shared_ptr<const Sampler> sampler_;
  std::vector<double> mean_;  // padded to whole bundles
  std::shared_ptr<const Flow> flow_;
};

}  // namespace infobound
