// PAPI_write on a power limit's event, which is how a PAPI program sets the limit.
#pragma once

#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {

/// Sets each limit among the set's events, and passes over the other values as PAPI does. A limit stays until
/// its old value is written or the process ends. False if the set has no limit.
bool write_power_limits(Set& set, const long long* values);

}  // namespace catkit::papi
