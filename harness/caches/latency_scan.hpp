// Times a pointer chase over many footprints, to find this core's caches and TLB without counters.
#pragma once

#include <vector>

#include "catkit/harness/caches/plateaus.hpp"
#include "catkit/harness/sandbox/isolation.hpp"

namespace catkit {

/// What the system says of a processor's caches, which under a hypervisor need not be true.
struct ClaimedCaches {
  std::vector<double> data_bytes;  ///< by level
  double instruction_bytes = 0;
  double line_bytes = 64;
  std::size_t cores_elsewhere = SIZE_MAX;  ///< the machine's cores that do not share its last level
};

struct LatencyScan {
  ClaimedCaches claims;
  std::vector<Latency> curve;   ///< every footprint timed, in bytes
  std::vector<Latency> caches;  ///< footprints in bytes; memory comes last
  std::vector<TlbLevel> tlb;
  double walk_ns = 0;  ///< the least that a miss of the whole TLB adds to a load; 0 if unknown
  double page_bytes = 4096;
  double huge_page_bytes = 0;  ///< 0 if the system gave none
  bool huge_pages_reach = false;
  double memory_bytes = 0;   ///< the largest footprint timed
  double memory_spread = 0;  ///< the range of the middle 60% of its times, as a share of their median
  double memory_limit = 0;   ///< what all the footprints of one kernel may take together
  double needed_bytes = 0;   ///< if that limit ended the scan within a cache, the footprint that gets past it
};

/// The least footprint that can stand for memory; 0 if timing found no cache.
double least_memory(const LatencyScan& found);

/// Times that CPU's core, once in the life of the process.
const LatencyScan& scan_latencies(int cpu, const std::string& assembler, const Progress& progress);

}  // namespace catkit
