#pragma once

#include <array>
#include <span>
#include <vector>

#include "lanes/memory.hpp"
#include "tally/cluster.hpp"
#include "tally/recent.hpp"
#include "tally/wide.hpp"

namespace infobound {

// A summary of a stream of finite numbers, in constant memory. It depends only on which numbers
// were added, not on their order or on how tallies were merged.
//
// A value's bin is its order-preserving bit pattern, shifted right by the least amount that leaves
// at most kBins bins. There are only kBins signs and exponents, so the values of a bin always share
// both, and exact integer power sums of their mantissas give their moments.
class Tally {
 public:
  static constexpr Index kBins = 4096;

  struct Bin {
    std::uint64_t low, high;  // order-preserving bit patterns
    Wide<1> count;
    Wide<2> sum;
    Wide<3> squares;
    Wide<4> cubes;

    void add_sums(const Bin& other);
  };

  // How many values equal the least, and how many the greatest.
  using Ties = std::array<std::uint64_t, 2>;

  Tally() = default;
  // Restores what shift(), bins() and ties() gave, after checking it.
  Tally(int shift, std::span<const Bin> bins, Ties ties);

  void add(std::span<const double> values);
  void merge(const Tally& other);

  std::uint64_t count() const;
  Ties ties() const { return {ends_[0].ties, ends_[1].ties}; }

  // Brings the tally to its one canonical form, which the three below then show, in no set order.
  void settle();
  int shift() const { return shift_; }
  std::vector<Bin> bins() const;
  std::vector<Cluster> clusters() const;

 private:
  // The greatest pattern seen. The low end keeps complements.
  struct End {
    std::uint64_t pattern = 0, ties = 0;
    void meet(End other);
  };
  struct Batch;

  std::array<End, 2> meet_ends(std::span<const std::uint64_t> patterns);
  Index add_to_open_bins(const Batch& batch, Index first, Index count);
  void insert(const Recent& recent, std::uint16_t count, const Bin* sums);
  void insert_copies(std::uint64_t pattern, std::uint64_t copies);
  Bin& older(Index place);
  Bin whole(Index place) const;
  void carry(Index place);
  bool surely_overflows(int shift) const;
  void regroup(int shift);

  int shift_ = 0;
  End ends_[2];
  // It grows a little past kBins between regroupings. Place 0 holds a NaN, which no value matches.
  Index places_ = 1;
  Buffer<Recent> recent_ = {Recent(~0ULL, ~0ULL)};
  std::vector<std::uint16_t> recent_counts_ = {0};
  // The sums that have been carried out of `recent_`. It is only as long as it need be.
  std::vector<Bin> older_;
  // Open addressing: a bin's place, or zero.
  std::vector<std::uint16_t> slots_ = std::vector<std::uint16_t>(8 * kBins);
};

}  // namespace infobound
