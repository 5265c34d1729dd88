// The sources "software" and "hardware": live counters, read through the engine.
#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/descriptor.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/harness/run/cpu_source.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/sources/counters/raw_probes.hpp"
#include "catkit/harness/sources/counters/sweep.hpp"
#include "catkit/harness/sources/counters/unit_masks.hpp"

namespace catkit {
namespace {

class CounterSource : public CpuSource {
 public:
  CounterSource(Origin origin, const RunPlan& plan, const RunOptions& options)
      : CpuSource(origin, plan, options), limits_{static_cast<std::size_t>(options.group_size)} {
    if (origin == Origin::software) header_.caveats = system_root_caveats();
  }

  bool measure_again(const std::set<Cell>& cells, Recording& recording) override {
    const Pinning pinning(plan().cpu);
    sweep().measure_again(cells, recording);
    return true;
  }

  std::vector<std::optional<Recording>> count_together(std::span<const EventGroup> groups,
                                                       Recording& recording) override {
    const Pinning pinning(plan().cpu);
    return sweep().count_together(groups, recording);
  }

 protected:
  [[nodiscard]] bool counts_in_runs_of_its_own() const override { return true; }

  Recording count(Recording recording) override {
    if (interrupted() != 0) return recording;
    allow_many_descriptors();  // every group stays open throughout
    if (resumed_ != nullptr) {
      sweep().resume(*resumed_, recording);
    } else {
      sweep().add(plan().events.empty() ? all_candidates(recording) : named_candidates(plan().events),
                  recording);
    }
    return recording;
  }

  /// For a run that names no events.
  virtual Candidates all_candidates(Recording& /*recording*/) {
    return with_extra_events(software_candidates(), runner().suite().extra_events, nullptr);
  }

  [[nodiscard]] Sweep sweep() const {
    const auto is_exact = [](const Quantity& quantity) {
      return quantity.tolerance.relative <= Tolerance().relative;
    };
    return {runner(),
            {limits_, plan().events.empty() && std::ranges::all_of(runner().suite().wanted, is_exact),
             shares_loopback_}};
  }

  GroupLimits limits_;
};

class PmuSource : public CounterSource {
 public:
  PmuSource(const RunPlan& plan, const RunOptions& options) : CounterSource(Origin::hardware, plan, options) {
    const auto& probe = plan.probe;
    header_.pmu = !probe.libpfm_name.empty() ? probe.libpfm_name
                  : probe.core_type.empty()  ? probe.cpu.id
                                             : probe.cpu.id + "-" + probe.core_type;
  }

  bool add_merged_events(std::span<const std::vector<Term>> formulas, Recording& recording) override {
    // The bits that hold an x86 unit mask are part of the event number on Arm.
    if (host_arch != "x86_64" || !plan().events.empty()) return false;
    Candidates merged;
    for (const auto& terms : formulas) {
      for (const auto& event : merged_unit_masks(terms, recording.events)) {
        if (std::ranges::count(merged.named, event.encoding, &RecordedEvent::encoding) == 0)
          merged.named.push_back(with_valid_name(event));
      }
    }
    if (merged.named.empty()) return false;
    const Pinning pinning(plan().cpu);
    sweep().add(merged, recording);
    return true;
  }

 private:
  [[nodiscard]] bool needs_capabilities() const override { return true; }

  Recording count(Recording recording) override {
    if (interrupted() != 0) return recording;
    const auto counters = probe_counters(plan().cpu);
    limits_.spare.assign(counters.dead, counters.filler);
    if (counters.dead > 0) {
      recording.machine.facts["note_counters"] = fmt::format(
          "counters that read zero, probably because a hypervisor's host holds them: {}. Each group leaves "
          "that many free",
          counters.dead);
    }
    recording = CounterSource::count(std::move(recording));
    recording.shipped = shipped_formulas(recording);
    return recording;
  }

  /// Where the PMU's events have no list, this searches its raw codes.
  Candidates all_candidates(Recording& recording) override {
    auto& catalog = host_catalog();
    const auto* core = catalog.core_pmu_of(plan().cpu);
    if (core == nullptr) throw Unavailable("sysfs does not describe the PMU; name the events with --events");
    auto candidates = pmu_candidates(*core, plan().probe.core_type, recording.quantities);
    if (options().raw || (catalog.libpfm_name(core).empty() && catalog.listed_events(*core).empty())) {
      const auto raw = find_raw_events(*core, runner().working(recording), limits_, options());
      std::ranges::copy(raw.events, std::back_inserter(candidates.screened));
      std::ranges::copy(raw.caveats, std::back_inserter(recording.caveats));
      recording.search_finished = raw.finished;
    }
    return with_extra_events(std::move(candidates), runner().suite().extra_events, core);
  }
};

}  // namespace

std::unique_ptr<Source> software_source(const RunPlan& plan, const RunOptions& options) {
  return std::make_unique<CounterSource>(Origin::software, plan, options);
}

std::unique_ptr<Source> pmu_source(const RunPlan& plan, const RunOptions& options) {
  return std::make_unique<PmuSource>(plan, options);
}

}  // namespace catkit
