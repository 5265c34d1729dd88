#include "catkit/harness/engine/presets.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>
#include <list>
#include <set>

#include "catkit/base/cpu.hpp"
#include "catkit/base/descriptor.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/cuda/range_profiler.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/probe.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/components/support/gpu_sensors.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/presets/emulation.hpp"
#include "catkit/harness/presets/quantity.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit {
namespace {

struct CoreType {
  const SysfsPmu* pmu;
  std::string name;  ///< empty unless the CPU is hybrid
  std::string cpu_id;
};

/// A user's block may also go by libpfm4's name alone, as PAPI's do, or by no CPU at all.
bool serves_user(const PmuPresets& block, const CoreType& core) {
  if (excludes_cpu(block, core.cpu_id, core.name)) return false;
  if (block.name == "generic" || block.source == Origin::software || !block.cpus.empty()) return true;
  const auto own = host_catalog().libpfm_name(core.pmu);
  const auto is_own = [&](const std::string& name) {
    return equal_ignoring_case(name, own) || name == core.cpu_id;
  };
  if (std::ranges::any_of(names_of(block), is_own)) return true;
  // Raw codes mean something else on another CPU, so a block that has them must say whose they are.
  return block.encodings.empty() && block.aliases.empty() && find_pfm_pmu(block.name) == nullptr &&
         block.source != Origin::hardware;
}

/// Parsing every shipped table would take milliseconds, so this looks for a string that could be a pattern
/// for this CPU first.
bool may_serve(std::string_view text, const CoreType& core) {
  const auto vendor = core.cpu_id.substr(0, core.cpu_id.find('-') + 1);
  for (auto at = text.find(vendor); at != std::string_view::npos; at = text.find(vendor, at + 1)) {
    if (cpu_matches(std::string(text.substr(at, text.find_first_of("\"'", at) - at)), core.cpu_id))
      return true;
  }
  return false;
}

class PresetTables {
 public:
  PresetTables() {
    auto& catalog = host_catalog();
    auto pmus = catalog.core_pmus();
    if (pmus.empty()) pmus.push_back(nullptr);
    for (const auto* pmu : pmus)
      cores_.push_back({pmu, pmus.size() > 1 ? pmu->name : "", catalog.cpu_of(pmu).id});
    const auto given = setting("CATKIT_PRESETS");
    std::error_code absent;
    const bool single = std::filesystem::is_regular_file(given, absent);  // whatever colons its name holds
    for (const auto path : split(given, single ? '\0' : ':')) {
      if (!path.empty()) users_.push_back(read_table(path));
    }
  }

  void put_first(PresetTable table) { users_.push_front(std::move(table)); }
  [[nodiscard]] const std::vector<CoreType>& cores() const { return cores_; }

  std::vector<const PmuPresets*> user_blocks(const CoreType& core) const {
    std::vector<const PmuPresets*> blocks;
    for (const auto& table : users_) {
      const auto first = blocks.size();
      for (const auto& block : table.pmus) {
        // Among several blocks, one that names no CPU that we know is some other machine's.
        const bool vague = table.pmus.size() > 1 && block.cpus.empty() && block.aliases.empty() &&
                           block.name != "generic" && block.source != Origin::software &&
                           block.name != core.cpu_id && find_pfm_pmu(block.name) == nullptr;
        if (!vague && serves_user(block, core)) blocks.push_back(&block);
      }
      std::stable_partition(blocks.begin() + first, blocks.end(),
                            [](const PmuPresets* block) { return block->name != "generic"; });
    }
    return blocks;
  }

  /// The blocks for this CPU, and then the generic ones.
  std::vector<const PmuPresets*> shipped_blocks(const CoreType& core) {
    if (!shipped_) {
      shipped_ = read_shipped([&](std::string_view text) {
        return std::ranges::any_of(cores_, [&](const CoreType& each) { return may_serve(text, each); });
      });
    }
    std::vector<const PmuPresets*> blocks;
    for (const auto& block : *shipped_) {
      if (block.name != "generic" && !block.cpus.empty() && !excludes_cpu(block, core.cpu_id, core.name))
        blocks.push_back(&block);
    }
    for (const auto& block : *shipped_) {
      if (block.name == "generic") blocks.push_back(&block);
    }
    return blocks;
  }

  /// The user's blocks for NVIDIA chips, and then the shipped ones.
  std::vector<const PmuPresets*> gpu_blocks() {
    if (!shipped_gpus_) {
      shipped_gpus_ = read_shipped([](std::string_view text) { return text.find("\"cuda\"") != text.npos; });
    }
    std::vector<const PmuPresets*> blocks;
    const auto add = [&](const std::vector<PmuPresets>& pmus) {
      for (const auto& block : pmus) {
        if (block.component == "cuda") blocks.push_back(&block);
      }
    };
    for (const auto& table : users_) add(table.pmus);
    add(*shipped_gpus_);
    return blocks;
  }

  [[nodiscard]] bool has_user_tables() const { return !users_.empty(); }

 private:
  static std::vector<PmuPresets> read_shipped(const std::function<bool(std::string_view)>& wanted) {
    std::error_code absent;
    std::vector<std::filesystem::path> folders(
        std::filesystem::directory_iterator(data_folder() / "results", absent), {});
    check_descriptors(absent.value(), "the shipped presets");
    std::ranges::sort(folders);
    std::vector<PmuPresets> blocks;
    for (const auto& folder : folders) {
      const auto text = read_system_file(folder / "presets.toml");
      if (!text) continue;
      if (folder.filename() != "generic" && !wanted(*text)) continue;
      for (auto& block : read_table(folder / "presets.toml").pmus) blocks.push_back(std::move(block));
    }
    return blocks;
  }

  std::vector<CoreType> cores_;
  std::list<PresetTable> users_;
  std::optional<std::vector<PmuPresets>> shipped_;
  std::optional<std::vector<PmuPresets>> shipped_gpus_;
};

PresetTables& preset_tables() { return lasting<PresetTables>(); }

bool conditions_hold(const Preset& preset) {
  if (preset.conditions.empty()) return true;
  auto here = host_conditions();
  if (preset.conditions.contains(emulator_condition)) here[emulator_condition] = hypervisor_name();
  return std::ranges::includes(here, preset.conditions);
}

/// A term's name as it opens on this core type.
std::string openable_name(const std::string& term, const PmuPresets& block, const CoreType& core) {
  auto name = text_at(block.encodings, term, term);
  // The PMU's name varies with the kernel and with which cores are on.
  const auto slash = name.find('/');
  const auto pmu = name.substr(0, slash);
  if (slash != std::string::npos && (pmu == "cpu" || pmu == block.core_type))
    return (core.name.empty() ? "cpu" : core.name) + name.substr(slash);
  if (core.name.empty() || slash != std::string::npos || name.find(":::") != std::string::npos) return name;
  const auto* generic = find_generic_event(name);
  return (generic != nullptr && !generic->core) || name.starts_with("PAPI_")
             ? name
             : fmt::format("{}/{}/", core.name, name);
}

std::optional<ResolvedPreset> resolve_on(const CoreType& core, std::string_view name,
                                         bool shipped_only = false) {
  std::optional<ResolvedPreset> best;
  const auto consider = [&](const PmuPresets& block, bool by_evidence) {
    const auto rank = [](const Preset& preset) {
      return preset.evidence == Evidence::measured ? 2 : preset.evidence == Evidence::documented ? 1 : 0;
    };
    for (const auto& preset : block.presets) {
      if (!equal_ignoring_case(preset.name, name) || !conditions_hold(preset)) continue;
      if (best && (!by_evidence || rank(preset) <= rank(best->preset))) continue;
      auto names = preset.formula.names();
      for (auto& term : names) term = openable_name(term, block, core);
      best = {preset, block.name, core.name, Formula(std::move(names), preset.formula.steps())};
    }
  };
  for (const auto* block : preset_tables().user_blocks(core)) {
    if (!shipped_only) consider(*block, false);
  }
  if (best) return best;
  for (const auto* block : preset_tables().shipped_blocks(core)) consider(*block, block->name != "generic");
  return best;
}

/// For the GPU that the calling thread uses. Only a name that some GPU's block defines starts the driver.
std::vector<ResolvedPreset> resolve_on_gpu(std::string_view name) try {
  std::string chip;
  for (const auto* block : preset_tables().gpu_blocks()) {
    for (const auto& preset : block->presets) {
      if (!equal_ignoring_case(preset.name, name)) continue;
      if (chip.empty()) chip = cuda::profilable_chip(cuda::default_device());
      if (find_ignoring_case(names_of(*block), chip) != nullptr)
        return {{preset, block->name, "", preset.formula}};
    }
  }
  if (chip.empty()) return {};
  throw Unavailable(
      fmt::format("no table defines it for this GPU ({}); `cat-run gpu-flops` can measure one", chip));
} catch (const Unavailable& error) {
  throw refusal_of(error, {std::string(name)}, fmt::format("{}: ", name));
}

}  // namespace

std::vector<ResolvedPreset> resolve_preset(std::string_view name) {
  const CatalogLock lock;
  std::vector<ResolvedPreset> presets;
  for (const auto& core : preset_tables().cores()) {
    auto preset = resolve_on(core, name);
    if (!preset) return resolve_on_gpu(name);
    // A formula that names no core type, such as one over page faults, must not be counted once for each.
    if (presets.empty() || presets.front().formula != preset->formula) presets.push_back(std::move(*preset));
  }
  return presets;
}

std::vector<ResolvedPreset> shipped_presets(const std::string& core_type) {
  const CatalogLock lock;
  std::vector<ResolvedPreset> presets;
  for (const auto& core : preset_tables().cores()) {
    for (const auto& name : core.name == core_type ? known_presets() : std::vector<std::string>{}) {
      if (auto preset = resolve_on(core, name, true); preset && preset->table != "generic")
        presets.push_back(std::move(*preset));
    }
  }
  return presets;
}

std::vector<std::string> known_presets() {
  const CatalogLock lock;
  std::set<std::string> names(standard_presets().names.begin(), standard_presets().names.end());
  for (const auto& quantity : shipped_quantities()) {
    if (!quantity.preset.empty()) names.insert(quantity.preset);
  }
  for (const auto& core : preset_tables().cores()) {
    for (const auto& blocks : {preset_tables().user_blocks(core), preset_tables().shipped_blocks(core)}) {
      for (const auto* block : blocks) {
        for (const auto& preset : block->presets) names.insert(preset.name);
      }
    }
  }
  return {names.begin(), names.end()};
}

std::string why_no_preset(std::string_view name) {
  if (name.find("CUDA_") != std::string_view::npos)
    return fmt::format(
        "{}: no table defines it for any GPU; `cat-run gpu-flops` finds a formula if there is one", name);
  const CatalogLock lock;
  auto& tables = preset_tables();
  const auto lacking =
      std::ranges::find_if(tables.cores(), [&](const CoreType& core) { return !resolve_on(core, name); });
  const auto& core = lacking == tables.cores().end() ? tables.cores().front() : *lacking;
  auto text = fmt::format("{}: no table defines it for this CPU ({}{}{})", name, core.cpu_id,
                          core.name.empty() ? "" : ", ", core.name);
  if (tables.has_user_tables() && tables.user_blocks(core).empty())
    text += "; the table given is for another CPU, or for a stand-in whose events cannot be counted live";
  return text + (core.pmu == nullptr ? "; the kernel has no hardware PMU either, and cat-doctor says why"
                                     : "; cat-run can measure a table, for CATKIT_PRESETS");
}

std::string evidence_text(const ResolvedPreset& entry) {
  auto text = fmt::format("{}, table {}", name_of(entry.preset.evidence), entry.table);
  if (!entry.core_type.empty()) text += " on " + entry.core_type;
  for (const auto& caveat : entry.preset.caveats) text += (text.ends_with('.') ? " " : "; ") + caveat;
  return text;
}

void use_preset_table(PresetTable table) {
  const CatalogLock lock;
  preset_tables().put_first(std::move(table));
}

std::map<std::string, std::string> host_conditions() {
  std::map<std::string, std::string> conditions;
  if (const int length = ::prctl(PR_SVE_GET_VL); length > 0)
    conditions["sve_bits"] = std::to_string(8 * (length & PR_SVE_VL_LEN_MASK));
  return conditions;
}

}  // namespace catkit
