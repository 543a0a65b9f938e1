#pragma once

#include <cstddef>
#include <stdexcept>

namespace infobound {

using Index = std::ptrdiff_t;

// Always on. Python sees a ValueError.
inline void check(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

constexpr Index divide_up(Index n, Index by) { return (n + by - 1) / by; }
constexpr Index round_up(Index n, Index multiple) { return divide_up(n, multiple) * multiple; }

template <class Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}

}  // namespace infobound
