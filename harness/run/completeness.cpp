#include "catkit/harness/run/completeness.hpp"

#include <algorithm>
#include <set>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/rows.hpp"

namespace catkit {
namespace {

/// `kernel` is a kernel or its row.
bool exercises(const auto& kernel, const Quantity& quantity) {
  const auto count = kernel.expect.find(quantity.name);
  return count != kernel.expect.end() && count->second > 0 && edge_of(kernel.edges, quantity) == nullptr;
}

}  // namespace

// A formula can suit a few kernels and still miss a width, an operation or a source that they leave out.
void note_missing_parts(std::span<const Quantity> quantities, const Source& source, const Cpu& processor,
                        Recording& recording) {
  std::set<std::string> present;
  for (const auto& row : recording.kernels) present.insert(row.name);
  std::map<std::string, std::vector<Kernel>> shipped;
  auto& lacks = recording.lacks.emplace();
  for (const auto& quantity : recording.quantities) {
    for (const auto& gap : quantity.beyond_kernels) lacks[quantity.name].push_back(gap);
    if (quantity.tested_by.empty()) continue;
    auto& kernels = shipped[quantity.tested_by];
    if (kernels.empty())
      kernels =
          read_kernel_tree(data_folder() / "kernels" / quantity.tested_by, quantities, machine_values());
    std::set<std::string> parts;
    std::set<std::string> unknown;  // parts that ran as they should, but declare no count here
    for (const auto& row : recording.kernels) {
      if (row.part && row.status == KernelStatus::ok && row.time_check != TimeCheck::too_fast &&
          !row.expect.contains(quantity.name))
        unknown.insert(*row.part);
      if (!row.part || !exercises(row, quantity)) continue;
      if (row.status == KernelStatus::ok) parts.insert(*row.part);
      if (row.lacks && quantity.miss)
        add_once(lacks[quantity.name], *row.part);  // for want of an instruction
    }
    for (const auto& kernel : kernels) {
      const bool covered = kernel.part.empty() ? present.contains(kernel.name) : parts.contains(kernel.part);
      if (covered || !exercises(kernel, quantity) || kernel.held_out || !source.can_count(kernel) ||
          !why_skipped(kernel, processor, recording.machine.arch).empty())
        continue;
      auto lacking = source.lacking_for(kernel);
      // Where timing finds no L3, a near core's line may or may not miss L2.
      if (kernel.partner && unknown.contains(kernel.part)) lacking = kernel.part;
      if (!lacking.empty()) {
        add_once(lacks[quantity.name], lacking);
      } else {
        add_once(recording.untested[quantity.name], kernel.part.empty() ? kernel.family : kernel.part);
      }
    }
  }
}

}  // namespace catkit
