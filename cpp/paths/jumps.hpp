#pragma once

#include "paths/path_model.hpp"

namespace infobound {

// Gillespie's direct method. A path meets a stop where its row is not zero.
class JumpModel final : public PathModel {
 public:
  // The penalty grows at `penalty` times the jump's rate. Its chord form grows at `chord` times
  // that rate, and by `chord_jump` when the jump happens.
  struct Jump {
    Index rate;
    double penalty, chord, chord_jump;
  };

  // `changes` has a row for each jump, and a column for each coordinate. A `decimal` state is
  // rounded to millionths, so that ten jumps of 0.1 reach 1.
  JumpModel(PathPlan plan, std::vector<Jump> jumps, SparseRows changes, bool decimal);

 private:
  void draw(RandomNoise& noise, Real* out, Index count) const override;
  void step(Tile& tile, const Real* noise, Index stride) const override;

  std::vector<Jump> jumps_;
  SparseRows changes_;
  bool decimal_;
};

}  // namespace infobound
