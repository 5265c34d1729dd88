// The parts of the machine whose energy is metered, as powercap or the power PMU shows them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace catkit {

/// One of a zone's power limits.
struct ZoneConstraint {
  std::string name;  ///< long_term
  std::string stem;  ///< the path of its files, up to `power_limit_uw`
};

struct EnergyZone {
  std::string name;    ///< package0, package0:dram, psys
  std::string domain;  ///< package, core, one_core, uncore, dram or psys; empty for a second view of a zone
  std::optional<int> package;
  std::optional<int> subzone;  ///< its place among its parent's zones

  /// From powercap.
  std::string kernel_name;  ///< package-0:dram
  std::filesystem::path folder;
  std::vector<ZoneConstraint> constraints;

  /// From the PMU.
  std::string perf_event;
  int cpu = 0;
};

std::vector<EnergyZone> powercap_zones();
std::vector<EnergyZone> power_pmu_zones();

}  // namespace catkit
