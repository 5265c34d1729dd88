// The caches and the TLB. They hold no lines: an access misses by the size of the region that it goes to.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "catkit/tests/pmu/simulator/model/signals.hpp"

namespace catkit::simulator {

/// The state in which a partner's code leaves lines in its own caches.
enum class Holding { nothing, clean, modified, shared };

/// Memory that a kernel was given, as the system calls that prepared it showed it.
struct Region {
  std::uintptr_t start = 0;
  std::size_t size = 0;
  bool huge = false;
  bool contiguous = false;
  bool remote = false;
  Holding held = Holding::nothing;
  int holder = -1;  ///< the partner's CPU

  /// All that its misses depend on, but for its contents.
  [[nodiscard]] std::string key() const;
};

/// Null outside any region.
Region* region_at(std::uintptr_t address);
/// For each madvise and munmap.
void note_advice(void* start, std::size_t size, int advice);
void note_unmapping(void* start, std::size_t size);

/// The time of a dependent load, if the region is a chain of pointers. Otherwise 0.
double chain_latency(const Region& region);

/// Follows the accesses of one trace.
class Caches {
 public:
  /// For each access, before the first of the calls below: the addresses show each region's stride.
  void foresee(std::uintptr_t address);
  void access(std::uintptr_t address, Signals& signals);
  /// For each instruction.
  void fetch(std::uintptr_t address, Signals& signals);

 private:
  /// The latest distinct values.
  struct Recent {
    std::size_t capacity;
    std::deque<std::uintptr_t> values;

    bool add(std::uintptr_t value);
  };

  std::map<const Region*, std::uintptr_t> offset_bits_;
  std::set<std::uintptr_t> lines_;
  Recent pages_{32};
  Recent code_lines_{512};
  Recent code_pages_{32};
  std::uintptr_t last_code_line_ = 0;
};

}  // namespace catkit::simulator
