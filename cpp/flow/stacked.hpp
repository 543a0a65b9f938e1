#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "flow/flow.hpp"

namespace infobound {

// Several problems on one field, such as the levels of a multilevel estimate. Their solutions come
// one after another.
class StackedFlow final : public Flow {
 public:
  explicit StackedFlow(std::vector<std::shared_ptr<const Flow>> flows) : flows_(std::move(flows)) {
    check(!flows_.empty(), "a stack needs a flow problem");
    for (const auto& flow : flows_) {
      check(flow && flow->cells() == cells() && flow->given() == given(),
            "stacked flow problems must take the same inputs");
      workspace_ = std::max(workspace_, outputs_ + flow->workspace());
      outputs_ += flow->outputs();
    }
  }

  Index cells() const override { return flows_[0]->cells(); }
  Index given() const override { return flows_[0]->given(); }
  Index outputs() const override { return outputs_; }
  Index workspace() const override { return workspace_; }
  void solve(const Real* conductivity, const Real* values, Real* work) const override {
    for (const auto& flow : flows_) {
      flow->solve(conductivity, values, work);
      work += flow->outputs();
    }
  }

 private:
  std::vector<std::shared_ptr<const Flow>> flows_;
  Index outputs_ = 0, workspace_ = 0;
};

}  // namespace infobound
