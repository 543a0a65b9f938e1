#pragma once

#include <cstdint>

#include "lanes/pack.hpp"

namespace infobound {

// An unsigned integer of 64 * Limbs bits, least significant limb first. Arithmetic wraps.
template <int Limbs>
struct Wide {
  std::uint64_t limb[Limbs];

  template <int Other>
  IB_INLINE Wide& operator+=(const Wide<Other>& other) {
    std::uint64_t carry = 0;
    IB_UNROLL
    for (int k = 0; k < Limbs; ++k) {
      const bool first = __builtin_add_overflow(limb[k], k < Other ? other.limb[k] : 0, &limb[k]);
      carry = first + __builtin_add_overflow(limb[k], carry, &limb[k]);
    }
    return *this;
  }

  IB_INLINE Wide<Limbs + 1> operator*(std::uint64_t factor) const {
    Wide<Limbs + 1> product;
    __uint128_t carry = 0;
    IB_UNROLL
    for (int k = 0; k < Limbs; ++k, carry >>= 64) {
      carry += __uint128_t{limb[k]} * factor;
      product.limb[k] = static_cast<std::uint64_t>(carry);
    }
    product.limb[Limbs] = static_cast<std::uint64_t>(carry);
    return product;
  }

  Wide operator-() const {
    Wide result;
    for (int k = 0; k < Limbs; ++k) result.limb[k] = ~limb[k];
    return result += Wide<1>{1};
  }

  double rounded() const {
    double result = 0;
    for (int k = Limbs - 1; k >= 0; --k) result = result * 0x1p64 + double(limb[k]);
    return result;
  }
};

}  // namespace infobound
