#include "flow/coarsen.hpp"

#include <algorithm>
#include <limits>

#include "lanes/math.hpp"

namespace infobound {

void Coarsen::validate() const {
  check(width > 0 && length(members) % width == 0 &&
            std::ranges::all_of(members, [&](Id cell) { return 0 <= cell && cell < cells; }),
        "the elements do not fit the cells");
}

void Coarsen::apply(const Real* conductivity, Real* means) const {
  const double share = 1 / double(width);
  Real least = 1.0, greatest = 1.0;
  const auto average = [&](const auto& forward, const auto& back) {
    Real* out = means;
    for (const Id *cell = members.data(), *end = cell + members.size(); cell < end;) {
      Real total = 0.0;
      for (const Id* last = cell + width; cell < last; ++cell) {
        const Real k = conductivity[*cell];
        least = min(least, k), greatest = max(greatest, k);
        total += forward(k);
      }
      *out++ = back(total * share);
    }
  };
  const auto same = [](Real x) { return x; };
  const auto reciprocal = [](Real x) { return 1.0 / x; };
  if (mean == kArithmetic || width == 1) {
    average(same, same);
  } else if (mean == kHarmonic) {
    average(reciprocal, reciprocal);
  } else {
    average([](Real x) { return minus_twice_log(x); }, [](Real x) { return exp(-0.5 * x); });
  }
  const Real health =
      if_less(least, 1e-300, Real(std::numeric_limits<double>::quiet_NaN()), greatest * 0.0);
  if (sum(health) != 0)
    for (Index element = 0; element < elements(); ++element) means[element] += health;
}

}  // namespace infobound
