// One run: from suites to a recording.
#pragma once

#include "catkit/harness/run/source.hpp"

namespace catkit {

/// Measures the suites of the source's plan. After an interrupt, the recording holds what was measured until
/// then.
Recording run_suite(Source& source);

}  // namespace catkit
