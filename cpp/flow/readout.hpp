#pragma once

#include <memory>

#include "flow/network.hpp"
#include "flow/tracker.hpp"

namespace infobound {

// The numbers that goals need from a network's solution.
struct Readout {
  struct Track {
    std::shared_ptr<const Tracker> tracker;
    Tracker::Place start;
    Buffer<char> target;
    bool captures;
  };
  // A sum over heads, the fluxes along edges and inputs, in one of the network's cases. It is
  // instead the greatest of its heads if `peak`, and a travel time if it has a tracker.
  struct Probe {
    Index in_case;
    SparseRows heads, fluxes, inputs;  // one row each
    bool peak;
    Track track;

    bool linear() const { return !peak && !track.tracker; }
  };

  Readout(std::shared_ptr<const Network> network, std::vector<Probe> probes);

  // `heads` holds every node's, for one case after another.
  template <class T>
  void evaluate(const T* inputs, const T* heads, T* outputs) const;

  std::shared_ptr<const Network> network;
  std::vector<Probe> probes;
  Index cases = 1;  // how many of the network's are used
};

}  // namespace infobound
