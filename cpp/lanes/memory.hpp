#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lanes/check.hpp"

namespace infobound {

// Leaves numbers uninitialised unless given a value, so that untouched pages cost nothing.
template <class T>
struct Uninitialised : std::allocator<T> {
  Uninitialised() = default;
  template <class Other>
  Uninitialised(const Uninitialised<Other>&) {}
  template <class Other>
  struct rebind {
    using other = Uninitialised<Other>;
  };
  void construct(T* at) { ::new (static_cast<void*>(at)) T; }
};

template <class T>
using Buffer = std::vector<T, Uninitialised<T>>;

// Sparse structures use 32-bit indices, which halves their traffic.
using Id = std::int32_t;
using Ids = Buffer<Id>;

// Hands out consecutive pieces of a workspace.
template <class T>
T* take(T*& work, Index count) {
  return (work += count) - count;
}

}  // namespace infobound
