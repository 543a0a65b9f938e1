#pragma once

#include <array>
#include <functional>

#include "sparse/rows.hpp"

namespace infobound {

// Follows a particle through triangles or tetrahedra, with each one's constant Darcy velocity.
//
// Velocities from linear elements can point at each other across a face. The particle then slides
// along it, in whichever element it loses head faster, so it can stop only where water leaves.
struct Tracker {
  enum Exit : char { kNone, kSink, kOpenBoundary };

  int dimension;
  Buffer<double> points;    // `dimension` coordinates for each node
  Ids corners;              // dimension + 1 nodes for each simplex
  Ids elements;             // whose conductivity each simplex has
  Buffer<double> porosity;  // of each element
  Buffer<double> vertical;  // each element's ratio of vertical to horizontal conductivity
  Buffer<char> exits;       // each node's Exit
  Lists<Id> around;         // the simplices at each node

  void finish(Index nodes, Index element_count);

  // A point, as weights on the nodes of the least face that holds it.
  struct Place {
    int count = 0;
    std::array<Id, 4> nodes;
    std::array<double, 4> weights;
  };
  // Values of one sample, which may be a lane among others.
  struct Strided {
    const double* data;
    Index stride;
    double operator[](Index i) const { return data[i * stride]; }
  };

  // Infinite if the particle ends anywhere but at nodes marked in `target`; NaN if it is lost. If
  // `captures`, it arrives on entering any simplex that touches one, as a weak well makes no pit.
  double time(Place place, const Buffer<char>& target, bool captures, Strided heads,
              Strided conductivity) const;

 private:
  struct Move;
  Id way_out(Id pit, Strided heads) const;
  void consider(Id simplex, const Place& place, Strided heads, Strided conductivity,
                Move& best) const;
};

}  // namespace infobound
