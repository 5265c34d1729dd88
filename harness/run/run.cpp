#include "catkit/harness/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/rates.hpp"
#include "catkit/harness/run/rows.hpp"

namespace catkit {
namespace {

/// A formula can suit a few kernels and still miss a width or an operation that they leave out.
std::map<std::string, std::vector<std::string>> untested_families(
    const Suite& suite, const std::function<bool(const Kernel&)>& could_run) {
  std::set<std::string> present;
  for (const auto& kernel : suite.kernels) present.insert(kernel.name);
  std::map<std::string, std::vector<Kernel>> shipped;
  std::map<std::string, std::vector<std::string>> untested;
  for (const auto& quantity : suite.wanted) {
    if (quantity.tested_by.empty()) continue;
    auto& kernels = shipped[quantity.tested_by];
    if (kernels.empty())
      kernels = read_kernel_tree(data_folder() / "kernels" / quantity.tested_by, suite.quantities,
                                 machine_values());
    std::set<std::string> families;
    for (const auto& kernel : kernels) {
      const auto count = kernel.expect.find(quantity.name);
      const bool core = edge_of(kernel.edges, quantity) == nullptr;
      const bool needed = count != kernel.expect.end() && count->second > 0 && core && !kernel.held_out;
      if (needed && !present.contains(kernel.name) && could_run(kernel)) families.insert(kernel.family);
    }
    if (!families.empty()) untested[quantity.name].assign(families.begin(), families.end());
  }
  return untested;
}

/// The target's header, with the quantities to fit and a row for each kernel.
Recording empty_recording(const Suite& suite, const RunTarget& target, const Source& source) {
  auto recording = target.header;
  const auto& arch = recording.machine.arch;
  recording.suite = suite.name;
  recording.disturbed = false;
  recording.quantities = suite.wanted;
  recording.kernels = kernel_rows(suite, target.processor, arch);
  recording.untested = untested_families(suite, [&](const Kernel& kernel) {
    return source.can_count(kernel) && why_skipped(kernel, target.processor, arch).empty();
  });
  return recording;
}

/// Says which kernels were not reached, and which named events were not counted.
Recording with_gaps_noted(Recording recording, std::span<const GivenEvent> named) {
  recording.interrupted = interrupted() != 0;
  for (auto& row : recording.kernels) {
    if (!recording.interrupted || row.status != KernelStatus::ok || !row.readings.empty()) continue;
    row.status = KernelStatus::failed;
    row.not_reached = true;
    row.reason = "not reached: the run was interrupted";
  }
  for (const auto& event : named) {
    if (const auto* dropped = find_ignoring_case(recording.dropped, event.name, &DroppedEvent::name))
      recording.caveats.push_back(
          fmt::format("{} was not counted: {}", event.name, name_of(dropped->status)));
  }
  return recording;
}

Recording with_rates(Recording recording, std::span<const RateTable> tables) {
  for (const auto& table : tables)
    std::ranges::move(best_rates(table, recording.kernels), std::back_inserter(recording.characteristics));
  return recording;
}

}  // namespace

Recording run_suite(Source& source) {
  const auto& plan = source.plan();
  auto suite =
      read_suites(plan.suites, machine_values(), [&]() -> const Hierarchy& { return source.hierarchy(); });
  if (!source.fits_presets()) suite.wanted.clear();
  const auto rates = suite.rates;
  auto empty = empty_recording(suite, source.target(suite), source);
  auto prepared = source.prepare(std::move(suite), std::move(empty));
  auto measured = source.measure(std::move(prepared));
  return with_rates(with_gaps_noted(std::move(measured), plan.events), rates);
}

}  // namespace catkit
