// Times a pointer chase over many footprints, to find this core's caches and TLB without counters.
#pragma once

#include <vector>

#include "catkit/harness/caches/plateaus.hpp"
#include "catkit/harness/run/run.hpp"
#include "catkit/harness/sandbox/pinning.hpp"

namespace catkit {

struct Surveyed {
  Claims claims;
  std::vector<Latency> curve;   ///< every footprint timed, in bytes
  std::vector<Latency> caches;  ///< footprints in bytes; memory comes last
  std::vector<TlbLevel> tlb;
  double page_bytes = 4096;
  double huge_page_bytes = 0;  ///< 0 if the system gave none
  bool huge_pages_reach = false;
  double memory_bytes = 0;  ///< the largest footprint timed
  double memory_limit = 0;  ///< what all the footprints of one kernel may take together
  double needed_bytes =
      0;  ///< if that limit ended the survey within a cache, the footprint that gets past it
};

/// The least footprint that can stand for memory; 0 if timing found no cache.
double least_memory(const Surveyed& found);

/// Times the core that this thread is pinned to, which is `cpu`, once in the life of the process.
const Surveyed& survey_core(int cpu, const RunOptions& options);

}  // namespace catkit
