// Random mixes of instructions that are in no suite, on which a verified formula has to hold too.
#pragma once

#include "catkit/tests/pmu/simulated.hpp"

namespace catkit::test {

/// Counts the mixes on `machine`. Each of the verified `fits` must agree with the tracer on 100 or more:
/// those with no work that its caveats name. A count that no trace gives, such as cycles, is passed over.
void expect_to_hold_on_mixes(const std::string& machine, const Json& fits);

}  // namespace catkit::test
