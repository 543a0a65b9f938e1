// Dense partial Cholesky factorisation of one front, in register tiles.
//
// A front is a lower triangle, packed by rows. A finished pivot's diagonal holds its reciprocal.
#pragma once

#include <type_traits>

#include "lanes/scalar.hpp"

namespace infobound::front {

constexpr Index triangle(Index rows) { return rows * (rows + 1) / 2; }

inline constexpr int kTile = kRegisters >= 32 ? 4 : 3;

// Calls work(size) with the size as a compile-time constant.
template <int kMost = kTile, class Work>
IB_INLINE void with_size(Index size, const Work& work) {
  if constexpr (kMost > 1)
    if (size < kMost) return with_size<kMost - 1>(size, work);
  work(std::integral_constant<int, kMost>());
}

enum class Step {
  kFactor,     // finishes entries of the factor
  kSubtract,   // subtracts the product of finished columns
  kOverwrite,  // the same, from zero
};

// Rows i to i + R - 1 and columns j to j + C - 1, less the products over columns [begin, end).
template <Step kStep, int R, int C, bool kDiagonal, class T>
IB_INLINE void tile(T* front, Index i, Index j, Index begin, Index end) {
  T* rows[R];
  const T* columns[C];
  T sums[R][C];
  const auto each = [&](const auto& visit) __attribute__((always_inline)) {
    IB_UNROLL
    for (int c = 0; c < C; ++c) {
      IB_UNROLL
      for (int r = kDiagonal ? c : 0; r < R; ++r) visit(r, c);
    }
  };
  IB_UNROLL
  for (int r = 0; r < R; ++r) rows[r] = r ? rows[r - 1] + i + r : front + triangle(i);
  IB_UNROLL
  for (int c = 0; c < C; ++c)
    columns[c] = kDiagonal ? rows[c] : c ? columns[c - 1] + j + c : front + triangle(j);

  each([&](int r, int c) { sums[r][c] = kStep == Step::kOverwrite ? T(0.0) : rows[r][j + c]; });
  for (Index k = begin; k < end; ++k) {
    T left[R], right[C];
    IB_UNROLL
    for (int r = 0; r < R; ++r) left[r] = rows[r][k];
    IB_UNROLL
    for (int c = 0; c < C; ++c) right[c] = kDiagonal ? left[c] : columns[c][k];
    each([&](int r, int c) { sums[r][c] = fma(-left[r], right[c], sums[r][c]); });
  }
  if constexpr (kStep == Step::kFactor)
    each([&](int r, int c) {
      const auto pivot_row = [&](int k) { return kDiagonal ? sums[c][k] : columns[c][j + k]; };
      IB_UNROLL
      for (int k = 0; k < c; ++k) sums[r][c] = fma(-sums[r][k], pivot_row(k), sums[r][c]);
      sums[r][c] = kDiagonal && r == c ? 1.0 / sqrt(sums[r][c]) : sums[r][c] * pivot_row(c);
    });
  each([&](int r, int c) { rows[r][j + c] = sums[r][c]; });
}

// Rows [top, bottom) of columns [left, right), wholly below the diagonal. kFactor takes its
// products from `begin` up to each column; the others take them over [begin, end).
template <Step kStep, class T>
__attribute__((noinline)) void rectangle(T* front, Index top, Index bottom, Index left, Index right,
                                         Index begin, Index end) {
  for (Index i = top; i < bottom; i += kTile)
    with_size(bottom - i, [&](auto rows) __attribute__((always_inline)) {
      for (Index j = left; j < right; j += kTile)
        with_size(right - j, [&](auto columns) __attribute__((always_inline)) {
          tile<kStep, rows(), columns(), false>(front, i, j, begin,
                                                kStep == Step::kFactor ? j : end);
        });
    });
}

// The same for the triangle on rows and columns [top, bottom).
template <Step kStep, class T>
__attribute__((noinline)) void corner(T* front, Index top, Index bottom, Index begin, Index end) {
  for (Index i = top; i < bottom; i += kTile)
    with_size(bottom - i, [&](auto rows) __attribute__((always_inline)) {
      for (Index j = top; j < i; j += kTile)
        tile<kStep, rows(), kTile, false>(front, i, j, begin, kStep == Step::kFactor ? j : end);
      tile<kStep, rows(), rows(), true>(front, i, i, begin, kStep == Step::kFactor ? i : end);
    });
}

// Updates columns [left, right), from the diagonal down, in strips that stay in the second cache.
template <Step kStep, class T>
IB_INLINE void update(T* front, Index rows, Index left, Index right, Index begin, Index end) {
  constexpr Index kStrip = 96;
  for (Index start = left; start < right; start += kStrip) {
    const Index stop = std::min(start + kStrip, right);
    corner<kStep>(front, start, stop, begin, end);
    if (stop < rows) rectangle<kStep>(front, stop, rows, start, stop, begin, end);
  }
}

// Factors the first `pivots` columns, and overwrites the rest with minus their product.
template <class T>
IB_INLINE void factor(T* front, Index rows, Index pivots) {
  constexpr Index kMostColumns = 72;
  const Index width = pivots <= kMostColumns
                          ? pivots
                          : round_up(divide_up(pivots, divide_up(pivots, kMostColumns)), kTile);
  for (Index begin = 0; begin < pivots; begin += width) {
    const Index end = std::min(begin + width, pivots);
    corner<Step::kFactor>(front, begin, end, begin, end);
    rectangle<Step::kFactor>(front, end, rows, begin, end, begin, end);
    update<Step::kSubtract>(front, rows, end, pivots, begin, end);
    if (begin == 0) {
      update<Step::kOverwrite>(front, rows, pivots, rows, begin, end);
    } else {
      update<Step::kSubtract>(front, rows, pivots, rows, begin, end);
    }
  }
}

}  // namespace infobound::front
