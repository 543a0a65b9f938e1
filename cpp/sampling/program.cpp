#include "sampling/program.hpp"

#include <algorithm>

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

Real Program::run(const Real* solution, Real* registers) const {
  const auto result_of = [&](const Decoded& step) -> Real {
    if (step.operation == kInput) return fma(solution[step.left], 0.0, solution[step.left]);
    if (step.operation == kEndless) return solution[step.left];
    if (step.operation == kConstant) return step.value;
    const Real a = registers[step.left], b = registers[step.right];
    switch (step.operation) {
      case kAdd:
        return a + b;
      case kSubtract:
        return a - b;
      case kMultiply:
        return a * b;
      case kDivide:
        return a / b;
      case kMinimum:
        return min(a, b);
      case kMaximum:
        return max(a, b);
      case kLess:
        return if_less(a, b, Real(1.0), 0.0);
      default:
        return if_less(b, a, Real(0.0), 1.0);
    }
  };
  Real health = 0.0;
  for (Index i = 0; i < length(steps_); ++i)
    health = fma(min(1.0, max(-1.0, registers[i] = result_of(steps_[i]))), 0.0, health);
  return health;
}

}  // namespace infobound
