#pragma once

#include <cstdint>
#include <new>
#include <vector>

#include "lanes/check.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace infobound {

// Leaves numbers uninitialised unless given a value, so that untouched pages cost nothing, and asks
// for huge pages, which spare large arrays most of their page faults and TLB misses.
template <class T>
struct LargeAllocator {
  using value_type = T;
  static constexpr std::size_t kHugePage = 2 << 20;

  LargeAllocator() = default;
  template <class Other>
  LargeAllocator(const LargeAllocator<Other>&) {}
  bool operator==(const LargeAllocator&) const = default;

  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{count * sizeof(T) >= kHugePage ? kHugePage : 64};
  }
  T* allocate(std::size_t count) {
    void* const memory = ::operator new(count * sizeof(T), alignment(count));
#ifdef __linux__
    if (count * sizeof(T) >= kHugePage) madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { ::operator delete(memory, alignment(count)); }
  void construct(T* at) { ::new (static_cast<void*>(at)) T; }
};

template <class T>
using Buffer = std::vector<T, LargeAllocator<T>>;

// Sparse structures use 32-bit indices, which halves their traffic.
using Id = std::int32_t;
using Ids = Buffer<Id>;

// Hands out consecutive pieces of a workspace.
template <class T>
T* take(T*& work, Index count) {
  return (work += count) - count;
}

}  // namespace infobound
