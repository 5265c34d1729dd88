#include "catkit/tools/workflow/measure_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"
#include "catkit/harness/engine/names.hpp"
#include "catkit/harness/presets/standard.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/rows.hpp"
#include "catkit/harness/run/run.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/harness/sources/counters/candidates.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"
#include "catkit/harness/sources/factory.hpp"

namespace catkit {
namespace {

/// One plan for each core type, with every suite and no events yet.
std::vector<RunPlan> empty_plans(const std::vector<std::string>& suites, std::vector<std::string>& notes) {
  std::vector<RunPlan> plans;
  try {
    plans = plan_runs(suites, {.source = SourceName::hardware, .events = {{"instructions"}}});
  } catch (const Unavailable& reason) {
    notes.emplace_back(reason.what());
    plans = plan_runs(suites, {.source = SourceName::software, .events = {{"task-clock"}}});
  }
  for (auto& plan : plans) plan.events.clear();
  return plans;
}

/// The terms of the blocks for one core type, as they open here.
class LiveTerms {
 public:
  explicit LiveTerms(bool has_pmu) : has_pmu_(has_pmu) {}

  /// The names to open, or nothing if one of the preset's terms does not count.
  std::optional<EventGroup> add(const PmuPresets& block, const Preset& preset) {
    std::set<std::string> group;
    bool counts = true;
    for (const auto& term : preset.formula.names()) {
      if (!trials_.contains(term)) trials_[term] = try_alone(text_at(block.encodings, term, term));
      counts = counts && trials_[term].status == Status::counted;
      group.insert(trials_[term].name);
    }
    if (!counts) return std::nullopt;
    needed_.insert(group.begin(), group.end());
    return EventGroup(group.begin(), group.end());
  }

  [[nodiscard]] const std::set<std::string>& needed() const { return needed_; }

  /// Gives the readings the table's names, and lists the terms that did not count.
  void relabel(Observations& observations) const {
    std::vector<ObservedEvent> events;
    for (const auto& [term, trial] : trials_) {
      if (const auto* event =
              trial.status == Status::counted ? find_event(observations, trial.name) : nullptr) {
        events.push_back(*event);
        events.back().name = term;
        events.back().encoding.clear();
      } else if (trial.status != Status::counted) {
        observations.uncounted.push_back({term, trial.status});
      }
    }
    observations.events = std::move(events);
  }

 private:
  struct Trial {
    std::string name;
    Status status = Status::unsupported;
  };

  [[nodiscard]] Trial try_alone(const std::string& name) const {
    try {
      if (is_standard_preset(name) || (!has_pmu_ && needs_pmu({name}))) return {};
      return {describe_event(name).name, try_group({name})};
    } catch (const Refused& refusal) {
      return {name, refusal.status()};
    } catch (const InputError&) {  // an unknown name; the lint says so where it can be sure
      return {};
    }
  }

  bool has_pmu_;
  std::map<std::string, Trial> trials_;  ///< by term
  std::set<std::string> needed_;
};

void check_together(const PmuView& pmu, const Preset& preset, const EventGroup& group,
                    std::vector<Finding>& findings) {
  if (group.size() < 2 || try_group(group) == Status::counted) return;
  findings.push_back(pmu.finding(
      Severity::error, "not-together", preset,
      fmt::format("each of its {} events counts here, but not all of them at once", group.size())));
}

/// The memory suites take minutes, so a suite runs only if the table has a preset that it is for.
void keep_needed_suites(RunPlan& plan, const std::set<std::string>& presets) {
  const auto machine = machine_values();
  std::erase_if(plan.suites, [&](const SuiteFile& file) {
    const auto wanted = read_suites({&file, 1}, machine).wanted;
    return std::ranges::none_of(
        presets, [&](const std::string& name) { return find_quantity(wanted, name) != nullptr; });
  });
}

/// What the plan would count on. A suite's GPU may be absent, and the table can be checked even so.
Recording header_of(const RunPlan& plan, std::vector<std::string>& notes) try {
  return make_source(plan, {})->target({}).header;
} catch (const Unavailable& reason) {
  if (plan.source != SourceName::gpu) throw;
  notes.emplace_back(reason.what());
  auto header = begin_recording(Origin::other, plan, {});
  header.pmu = name_of(plan.source);
  return header;
}

Observations measure_plan(RunPlan plan, const PresetTable& table, const TableMeasurement& options,
                          CheckInput& input) {
  auto observations = observe(header_of(plan, input.notes));
  LiveTerms terms(plan.source == SourceName::hardware);
  std::set<std::string> countable;
  {
    const Pinning pinning(plan.cpu);
    for (const auto& pmu : blocks_for(table, observations, input)) {
      for (const auto& preset : pmu.block().presets) {
        const auto group = terms.add(pmu.block(), preset);
        if (!group) continue;
        countable.insert(preset.name);
        check_together(pmu, preset, *group, input.findings);
      }
    }
  }
  if (options.suites.empty()) keep_needed_suites(plan, countable);
  for (const auto& name : terms.needed()) plan.events.push_back({name, {options.file}});
  if (!plan.events.empty() && !plan.suites.empty()) {
    options.announce(plan);
    const auto recording = run_suite(*make_source(plan, {}));
    for (const auto& reason : kernel_failures(recording)) input.notes.push_back(reason);
    // By way of a file, so that the options apply exactly as they do with --against.
    const ScratchFolder folder;
    const std::string file = folder.write("run.json", json_text(recording));
    observations = load_observations({&file, 1}, options.load).at(0);
  }
  terms.relabel(observations);
  return observations;
}

}  // namespace

void measure_table(const PresetTable& table, const TableMeasurement& options, CheckInput& input) {
  const auto suites = options.suites.empty() ? std::vector<std::string>{"all"} : options.suites;
  for (const auto& plan : empty_plans(suites, input.notes))
    input.observations.push_back(measure_plan(plan, table, options, input));
}

}  // namespace catkit
