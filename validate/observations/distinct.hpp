// Which rows are repeats of one run, and which are one kernel at several sizes.
#pragma once

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

/// Sets each kernel's `original`, `distinct` and `own_work`. The events' ranges must be set.
void mark_distinct_kernels(Observations& observations);

}  // namespace catkit
