#pragma once

#include <mutex>

#include "lanes/memory.hpp"
#include "lanes/pack.hpp"

namespace infobound {

// Keeps threads' workspaces between runs. For a large problem, faulting in fresh pages can cost as
// much as eight solves. On Linux the system may still take idle pages back when it needs them.
class Workspaces {
 public:
  // Its contents are arbitrary. Idle workspaces of another size are freed first.
  Buffer<Real> take(Index size);
  void give_back(Buffer<Real> workspace);

 private:
  std::mutex mutex_;
  std::vector<Buffer<Real>> idle_;
};

}  // namespace infobound
