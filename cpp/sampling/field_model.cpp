#include "sampling/field_model.hpp"

#include "lanes/math.hpp"

namespace infobound {

FieldModel::FieldModel(std::shared_ptr<const Sampler> sampler, double mean,
                       std::shared_ptr<const Flow> flow)
    : sampler_(std::move(sampler)), mean_(mean), flow_(std::move(flow)) {
  check(sampler_ && flow_ && sampler_->size() == flow_->cells(),
        "the field does not match the flow");
}

const Real* FieldModel::run(Noise& noise, Real* work) const {
  sampler_->draw(noise, work);
  const double mean = mean_;
  for (Index cell = 0, cells = sampler_->size(); cell < cells; cell += kBundle)
    exp(Bundle::load(work + cell) + mean).store(work + cell);
  Real* const solution = work + sampler_->workspace();
  flow_->solve(work, solution);
  return solution;
}

}  // namespace infobound
