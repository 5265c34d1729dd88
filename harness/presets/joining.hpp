// A table can hold several blocks for one PMU. Other tools' forms, and the relations between presets, need
// one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catkit/harness/presets/table.hpp"

namespace catkit {

/// Blocks are for one PMU if this is equal under a name of each, and they may share a CPU.
inline auto pmu_identity(const PmuPresets& block, const std::string& name) {
  return std::tuple(pmu_key(block, name), block.core_type, block.pfm_number);
}

/// False if each lists its CPUs, and they have none in common. A name alone can be a mere label.
bool may_share_cpu(const PmuPresets& a, const PmuPresets& b);

/// The first block, with one entry for each preset of any: the first that is not an emulator's, or else the
/// first. Adds a note for each entry that gives way.
PmuPresets joined_block(std::span<const PmuPresets* const> blocks, std::vector<std::string>& notes);

/// The table with one block for each name and core type, but for those of other CPUs.
PresetTable with_blocks_joined(const PresetTable& table, std::vector<std::string>& notes);

}  // namespace catkit
