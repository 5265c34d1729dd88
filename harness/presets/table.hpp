// A preset table: for each PMU, the formula of each preset and the evidence for it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/harness/presets/finding.hpp"
#include "catkit/harness/presets/formula.hpp"
#include "catkit/harness/presets/origin.hpp"

namespace catkit {

enum class Evidence {
  unstated,     ///< the table does not say, as in PAPI's CSV
  documented,   ///< worked out from event descriptions, never measured
  approximate,  ///< measured, but outside the tolerance on some core kernel
  measured,     ///< measured and verified
};
inline constexpr std::array<std::string_view, 4> evidence_names{"unstated", "documented", "approximate",
                                                                "measured"};
constexpr std::string_view name_of(Evidence evidence) {
  return evidence_names[static_cast<std::size_t>(evidence)];
}

struct Preset {
  std::string name;
  Formula formula;  ///< over native events
  std::string description;
  Evidence evidence = Evidence::unstated;
  std::string basis;             ///< the recording or the document that the evidence comes from
  std::optional<double> error;   ///< the largest relative error on a core kernel
  std::optional<int> kernels;    ///< how many kernels it was judged on
  std::optional<bool> together;  ///< whether its events could be counted as one group; unset if never tried
  std::vector<std::string> caveats;
  std::map<std::string, std::string> conditions;  ///< what must hold for it, such as sve_bits = "256"
  Location where;
  std::string summary;             ///< PAPI's short description
  std::vector<std::string> lacks;  ///< parts of its meaning that no kernel exercised
};

struct PmuPresets {
  std::string name;
  std::vector<std::string> aliases;  ///< libpfm4's names for the PMUs that share these definitions
  std::vector<std::string> cpus;     ///< fnmatch patterns over Cpu::id; none for a stand-in
  std::string core_type;             ///< the PMU's sysfs name on a hybrid CPU, else empty
  Origin source = Origin::unstated;  ///< where measured entries' counts came from
  /// Per event, a name that opens with no event list: "r1c7", "cpu/config=0x1b7,config1=0x10001/".
  std::map<std::string, std::string> encodings;
  std::vector<Preset> presets;
  Location where;
  std::string component;          ///< for a GPU, the keyword that opens its block in PAPI's CSV; else empty
  std::optional<int> pfm_number;  ///< narrows a block of PAPI's CSV to the PMU with this number in libpfm4
  std::string other_source;       ///< the table's own word, where `source` is Origin::other
};

struct PresetTable {
  std::vector<PmuPresets> pmus;
};

/// The name in a formula that stands for the clock rate in hertz, as it does in PAPI's.
inline constexpr std::string_view clock_rate_name = "#";

/// The block's name and then its aliases, each once.
std::vector<std::string> names_of(const PmuPresets& pmu);
/// Whether the block's source, CPUs or core type rule it out for counting on this CPU. `core_type` is empty
/// unless the CPU is hybrid.
bool excludes_cpu(const PmuPresets& block, const std::string& cpu_id, const std::string& core_type);
/// The key in an EventCatalogue for one of the block's names.
std::string pmu_key(const PmuPresets& pmu, std::string_view name);

/// A table as its author meant it, and what is wrong with the way that it is written.
struct ParsedTable {
  PresetTable table;
  std::vector<Finding> findings;
  std::vector<Finding> unread;  ///< those of the findings that kept a line out of the table
};

}  // namespace catkit
