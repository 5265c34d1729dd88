#include "catkit/harness/presets/joining.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "catkit/base/cpu.hpp"
#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/presets/emulation.hpp"

namespace catkit {

bool may_share_cpu(const PmuPresets& a, const PmuPresets& b) {
  const auto overlap = [](const std::string& x, const std::string& y) {
    return x == y || cpu_matches(x, y) || cpu_matches(y, x);
  };
  return a.cpus.empty() || b.cpus.empty() ||
         std::ranges::find_first_of(a.cpus, b.cpus, overlap) != a.cpus.end();
}

PmuPresets joined_block(std::span<const PmuPresets* const> blocks, std::vector<std::string>& notes) {
  auto joined = *blocks.front();
  if (blocks.size() == 1) return joined;
  joined.presets.clear();
  joined.encodings.clear();
  std::map<std::string, Formula> chosen;
  for (const bool emulated : {false, true}) {
    for (const auto* block : blocks) {
      for (auto entry : block->presets) {
        if (entry.conditions.contains(emulator_condition) != emulated) continue;
        if (const auto [first, added] = chosen.emplace(upper(entry.name), entry.formula); !added) {
          notes.push_back(fmt::format("{} {}: kept {}, and left out {}{}", joined.name, entry.name,
                                      first->second.text(), entry.formula.text(),
                                      emulated ? ", which holds only in an emulator" : ""));
          continue;
        }
        for (const auto& term : std::vector(entry.formula.names())) {
          const auto own = block->encodings.find(term);
          if (own != block->encodings.end() &&
              !same_encoding(joined.encodings.insert(*own).first->second, own->second))
            entry.formula = with_term_renamed(entry.formula, term, own->second);
        }
        joined.presets.push_back(std::move(entry));
      }
    }
  }
  return joined;
}

PresetTable with_blocks_joined(const PresetTable& table, std::vector<std::string>& notes) {
  using Blocks = std::vector<const PmuPresets*>;
  std::map<decltype(pmu_identity({}, "")), Blocks> owners;
  for (const auto& block : table.pmus) {
    for (const auto& name : names_of(block)) {
      auto& blocks = owners[pmu_identity(block, name)];
      if (std::ranges::all_of(blocks, [&](const auto* other) { return may_share_cpu(*other, block); }))
        blocks.push_back(&block);
    }
  }
  PresetTable result;
  for (const auto& block : table.pmus) {
    // Names that the same blocks share stay together.
    std::map<Blocks, std::vector<std::string>> shares;
    const auto names = names_of(block);
    for (const auto& name : names) {
      const auto& blocks = owners.at(pmu_identity(block, name));
      if (blocks.front() == &block) shares[blocks].push_back(name);
      if (std::ranges::count(blocks, &block) == 0) shares[{&block}].push_back(name);
    }
    for (const auto& [blocks, shared] : shares) {
      auto& joined = result.pmus.emplace_back(joined_block(blocks, notes));
      if (shared == names) continue;
      joined.name = shared.front();
      joined.aliases = shared;
    }
  }
  return result;
}

}  // namespace catkit
