#include "sampling/program.hpp"

#include <algorithm>
#include <functional>

namespace infobound {

Program::Program(const std::vector<Step>& steps, Index inputs) {
  constexpr const char* kNames[] = {"input",    "endless",  "constant",  "add",
                                    "subtract", "multiply", "divide",    "minimum",
                                    "maximum",  "less",     "less_equal"};
  for (const Step& step : steps) {
    const auto name = std::find(std::begin(kNames), std::end(kNames), step.operation);
    check(name != std::end(kNames), "a goal uses an unknown operation");
    const auto operation = static_cast<Operation>(name - kNames);
    const auto within = [](Index index, Index size) { return 0 <= index && index < size; };
    check(operation == kConstant || (operation <= kEndless ? within(step.left, inputs)
                                                           : within(step.left, registers()) &&
                                                                 within(step.right, registers())),
          "a goal reads a value that does not exist");
    steps_.push_back({operation, step.left, step.right, step.value});
  }
}

template <class Use>
IB_INLINE void Program::with_function(Operation operation, const Use& use) {
  switch (operation) {
    case kAdd:
      return use(std::plus());
    case kSubtract:
      return use(std::minus());
    case kMultiply:
      return use(std::multiplies());
    case kDivide:
      return use(std::divides());
    case kMinimum:
      return use([](auto a, auto b) { return min(a, b); });
    case kMaximum:
      return use([](auto a, auto b) { return max(a, b); });
    case kLess:
      return use([](auto a, auto b) { return if_less(a, b, decltype(a)(1.0), 0.0); });
    default:
      return use([](auto a, auto b) { return if_less(b, a, decltype(a)(0.0), 1.0); });
  }
}

Real Program::run(const Real* solution, Real* registers) const {
  Real health = 0.0;
  for (Index i = 0; i < length(steps_); ++i) {
    const Decoded& step = steps_[i];
    Real& result = registers[i];
    if (step.operation == kInput) {
      result = fma(solution[step.left], 0.0, solution[step.left]);
    } else if (step.operation <= kConstant) {
      result = step.operation == kEndless ? solution[step.left] : step.value;
    } else {
      with_function(step.operation,
                    [&](auto f) { result = f(registers[step.left], registers[step.right]); });
    }
    health = fma(min(1.0, max(-1.0, result)), 0.0, health);
  }
  return health;
}

void Program::run_rows(const Real* inputs, Index packs, bool first, Real* registers) const {
  Real* row = registers;
  for (const Decoded& step : steps_) {
    const auto fill = [&](auto value) {
      for (Index pack = 0; pack < packs; pack += kBundle) value(pack).store(row + pack);
    };
    const Real* const left = (step.operation < kConstant ? inputs : registers) + step.left * packs;
    if (step.operation < kConstant) {
      fill([&](Index pack) { return Bundle::load(left + pack); });
    } else if (step.operation == kConstant) {
      if (first) fill([&](Index) { return Bundle(step.value); });
    } else {
      const Real* const right = registers + step.right * packs;
      with_function(step.operation, [&](auto f) {
        fill([&](Index pack) { return f(Bundle::load(left + pack), Bundle::load(right + pack)); });
      });
    }
    row += packs;
  }
}

}  // namespace infobound
