// Which of a chip's metrics a GPU run records.
#pragma once

#include <span>
#include <vector>

#include "catkit/components/cuda/metrics.hpp"
#include "catkit/harness/kernel/suite.hpp"

namespace catkit::gpu {

struct Candidate {
  cuda::Selection selection;
  bool named = false;  ///< asked for by its own name, so recorded even if it stays silent
};

/// `only`, or else the counters of the multiprocessors and the memory, and `extra`. A name with * or ? stands
/// for every counter that it matches. Throws InputError for a name that the chip lacks or that is not a
/// count.
std::vector<Candidate> choose_metrics(const cuda::Chip& chip, std::span<const GivenEvent> only,
                                      std::span<const GivenEvent> extra);

}  // namespace catkit::gpu
