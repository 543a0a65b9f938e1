#pragma once

#include <string>
#include <vector>

#include "lanes/pack.hpp"

namespace infobound {

// Arithmetic on a solution, lane by lane. Step i leaves its result in register i.
class Program {
 public:
  // "input" reads entry `left` of the solution, which must be finite, and "endless" reads one that
  // may be infinite. "constant" gives `value`. The others combine registers `left` and `right` as
  // the NumPy function of the same name does.
  struct Step {
    std::string operation;
    Index left, right;
    double value;
  };

  Program(const std::vector<Step>& steps, Index inputs);

  Index registers() const { return length(steps_); }
  // Returns NaN in each lane with a bad input or a NaN register, and zero in the others.
  Real run(const Real* solution, Real* registers) const;
  // The same for `packs` packs at once, a multiple of kBundle, with a row for each input and
  // register, and no checks. Constants are written only the `first` time.
  void run_rows(const Real* inputs, Index packs, bool first, Real* registers) const;

 private:
  enum Operation {
    kInput,
    kEndless,
    kConstant,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kMinimum,
    kMaximum,
    kLess,
    kLessEqual
  };
  struct Decoded {
    Operation operation;
    Index left, right;
    double value;
  };
  // Calls use(function) with the operation as a function of two packs.
  template <class Use>
  static void with_function(Operation operation, const Use& use);

  std::vector<Decoded> steps_;
};

}  // namespace infobound
