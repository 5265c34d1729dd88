// Joining several runs on one PMU into one set of observations.
#pragma once

#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

/// The rows of all `runs`, of which there is at least one. A kernel that is in several lends each of its rows
/// the readings that it lacks.
Observations merged(std::vector<Observations> runs);

}  // namespace catkit
