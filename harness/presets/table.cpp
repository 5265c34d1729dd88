#include "catkit/harness/presets/table.hpp"

#include <set>

#include "catkit/base/cpu.hpp"
#include "catkit/base/text.hpp"

namespace catkit {

std::vector<std::string> names_of(const PmuPresets& pmu) {
  std::vector<std::string> names{pmu.name};
  std::set<std::string> seen{lower(pmu.name)};
  for (const auto& alias : pmu.aliases) {
    if (seen.insert(lower(alias)).second) names.push_back(alias);
  }
  return names;
}

bool excludes_cpu(const PmuPresets& block, const std::string& cpu_id, const std::string& core_type) {
  if (is_stand_in(block.source) || !block.component.empty()) return true;
  if (block.name == "generic" || block.source == Origin::software) return false;
  if (block.cpus.empty()) return !block.core_type.empty() && block.core_type != core_type;
  // With its efficiency cores off, a hybrid Intel CPU has the one PMU "cpu". Arm's core types differ in id.
  const bool same_type = block.core_type == core_type ||
                         (block.core_type == "cpu_core" && core_type.empty()) || cpu_id.starts_with("arm");
  return !same_type || !cpu_matches(block.cpus, cpu_id);
}

std::string pmu_key(const PmuPresets& pmu, std::string_view name) {
  return pmu.component.empty() ? lower(name) : pmu.component + "," + lower(name);
}

}  // namespace catkit
