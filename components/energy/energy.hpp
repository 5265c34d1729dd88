// What the energy component shows the code that stands on it: PAPI's names and the power limits.
#pragma once

#include "catkit/components/energy/zones.hpp"
#include "catkit/components/files/file_component.hpp"

namespace catkit {

/// Hold the CatalogLock for these.
FileComponent& energy_events();
/// Powercap's zones or, where their energy cannot be read and the PMU's can, the PMU's.
std::vector<EnergyZone> metered_zones();

}  // namespace catkit
