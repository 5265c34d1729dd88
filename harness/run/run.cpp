#include "catkit/harness/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"
#include "catkit/harness/run/completeness.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/rates.hpp"
#include "catkit/harness/run/rows.hpp"

namespace catkit {
namespace {

/// The target's header, with the quantities to fit and a row for each kernel.
Recording empty_recording(const Suite& suite, const RunTarget& target) {
  auto recording = target.header;
  const auto& arch = recording.machine.arch;
  recording.suite = suite.name;
  recording.disturbed = recording.disturbed.value_or(false);
  recording.quantities = suite.wanted;
  recording.kernels = kernel_rows(suite, target.processor, arch);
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
  const auto quantities = suite.quantities;
  const auto target = source.target(suite);
  auto empty = empty_recording(suite, target);
  auto prepared = source.prepare(std::move(suite), std::move(empty));
  note_missing_parts(quantities, source, target.processor, prepared);
  auto measured = source.measure(std::move(prepared));
  return with_rates(with_gaps_noted(std::move(measured), plan.events), rates);
}

}  // namespace catkit
