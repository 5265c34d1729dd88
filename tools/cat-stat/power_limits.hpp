// The power limits that --power-limit asks for.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "catkit/components/energy/power_limit.hpp"

namespace catkit {

/// Takes `ZONE=WATTS`. If one cannot be set, the others are put back.
std::list<PowerLimit> hold_power_limits(const std::vector<std::string>& requests);

}  // namespace catkit
