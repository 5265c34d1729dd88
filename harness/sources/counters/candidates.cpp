#include "catkit/harness/sources/counters/candidates.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/harness/engine/presets.hpp"
#include "catkit/harness/engine/selection.hpp"
#include "catkit/harness/sources/counters/event_list.hpp"

namespace catkit {
namespace {

RecordedEvent recorded(const EventInfo& info) { return {info.name, info.encoding, info.generic}; }

void add_combinations(const std::string& name, std::span<const std::string_view> masks, int more,
                      const Location& where, std::vector<GivenEvent>& events) {
  constexpr std::size_t most_events = 100'000;
  if (events.size() > most_events)
    throw InputError(where, fmt::format("more than the limit of {} events", most_events));
  if (more == 0) events.push_back({name, where});
  for (std::size_t i = 0; more > 0 && i + more <= masks.size(); ++i) {
    add_combinations(name + ":" + std::string(masks[i]), masks.subspan(i + 1), more - 1, where, events);
  }
}

/// Every valid combination of that many unit masks. An event that has none stands for itself.
std::vector<GivenEvent> mask_combinations(const ListedEvent& listed) {
  const auto encoding = listed.masks == 0 ? PfmEncoding{} : pfm_encode(listed.name);
  const auto qualifier = listed.name.find("::");
  const auto stem = lower(listed.name.substr(qualifier == std::string::npos ? 0 : qualifier + 2)) + ":";
  std::vector<PfmName> names;
  for (const auto& pmu : listed.masks == 0 ? std::vector<PfmPmu>{} : pfm_pmus()) {
    if (pmu.present && (pmu.name == encoding.pmu || (encoding.pmu.empty() && pmu.core && !pmu.architectural)))
      names = pfm_names(pmu.name);
  }
  std::vector<std::string_view> masks;
  for (const auto& each : names) {
    if (!each.alias && lower(each.name).starts_with(stem))
      masks.push_back(std::string_view(each.name).substr(stem.size()));
  }
  if (masks.empty()) return {{listed.name, listed.where}};
  std::vector<GivenEvent> events;
  add_combinations(listed.name, masks, std::min(listed.masks, static_cast<int>(masks.size())), listed.where,
                   events);
  std::erase_if(
      events, [](const GivenEvent& event) { return pfm_encode(event.name).outcome != PfmOutcome::encoded; });
  if (events.empty())
    throw InputError(listed.where,
                     fmt::format("no {} unit masks of {} go together", listed.masks, listed.name));
  return events;
}

/// Adds the event once, or records why it cannot be counted.
void add_given(const GivenEvent& given, std::vector<RecordedEvent>& events,
               std::vector<DroppedEvent>& refused) {
  try {
    const auto event = recorded(at_location(given, [&] { return describe_event(given.name); }));
    if (std::ranges::count(events, event.name, &RecordedEvent::name) == 0) events.push_back(event);
  } catch (const Refused& refusal) {
    refused.push_back({given.name, refusal.status()});
  }
}

/// `*/cmask=1/` stands for each core event with those terms, and `PMU/*/` for each event of that PMU.
void add_extra(const GivenEvent& given, const SysfsPmu* core, std::span<const RecordedEvent> plain,
               std::vector<RecordedEvent>& events, std::vector<DroppedEvent>& refused) {
  auto& catalog = host_catalog();
  if (given.name.starts_with("*/") && core != nullptr) {
    for (const auto& event : plain) {
      auto name = Encoding{catalog.find(event.encoding).value().config}.text(core->name);
      name.back() = ',';
      add_given({name + given.name.substr(2), given.where}, events, refused);
    }
  } else if (given.name.ends_with("/*/")) {
    const auto pmu =
        std::ranges::find(catalog.pmus(), given.name.substr(0, given.name.size() - 3), &SysfsPmu::name);
    if (pmu == catalog.pmus().end()) return refused.push_back({given.name, Status::unsupported});
    std::ranges::transform(catalog.events_of(*pmu), std::back_inserter(events), recorded);
  } else {
    add_given(given, events, refused);
  }
}

/// As the table spells them, in the order of its formula. None if one is unknown to this kernel.
std::vector<RecordedEvent> events_in(const ResolvedPreset& entry) try {
  std::vector<RecordedEvent> events;
  for (std::size_t i = 0; i < entry.formula.names().size(); ++i) {
    events.push_back(recorded(describe_event(entry.formula.names()[i])));
    events.back().name = entry.preset.formula.names()[i];
  }
  return events;
} catch (const Error&) {
  return {};
}

}  // namespace

std::vector<GivenEvent> named_events(std::span<const std::string> lists, std::span<const std::string> files) {
  std::vector<GivenEvent> events;
  for (const auto& list : lists) {
    const auto names = split_event_list(list);
    if (names.empty()) throw InputError({"--events"}, "it names no event");
    for (const auto& name : names) events.push_back({name, {"--events"}});
  }
  for (const auto& file : files) {
    for (const auto& listed : read_event_list(file))
      std::ranges::move(mask_combinations(listed), std::back_inserter(events));
  }
  return events;
}

bool needs_pmu(const GivenEvent& event) {
  try {
    const auto selection = at_location(event, [&] { return Selection({&event.name, 1}); });
    return std::ranges::any_of(selection.natives(), [](const Event& native) {
      const auto found = native.is_perf() ? host_catalog().find(native.name) : std::nullopt;
      return found && (found->core || (found->pmu != nullptr && found->pmu->uncore));
    });
  } catch (const Refused&) {
    return event.name.find(":::") == std::string::npos;
  }
}

Candidates named_candidates(std::span<const GivenEvent> events) {
  Candidates candidates;
  for (const auto& event : events) add_given(event, candidates.named, candidates.refused);
  return candidates;
}

Candidates software_candidates() {
  Candidates candidates;
  for (const auto& event : generic_events()) {
    if (event.type == PERF_TYPE_SOFTWARE) candidates.screened.push_back(recorded(event.info));
  }
  return candidates;
}

Candidates pmu_candidates(const SysfsPmu& core, const std::string& core_type,
                          std::span<const Quantity> wanted) {
  Candidates candidates;
  for (const auto& entry : shipped_presets(core_type)) {
    const bool needed = find_quantity(wanted, entry.preset.name) != nullptr;
    std::ranges::move(events_in(entry), std::back_inserter(needed ? candidates.named : candidates.screened));
  }
  std::ranges::transform(host_catalog().events_of(core), std::back_inserter(candidates.screened), recorded);
  return candidates;
}

Candidates with_extra_events(Candidates candidates, std::span<const GivenEvent> extra, const SysfsPmu* core) {
  auto& events = candidates.screened;
  auto plain = candidates.named;
  plain.insert(plain.end(), events.begin(), events.end());
  for (const auto& given : extra) add_extra(given, core, plain, events, candidates.refused);
  std::set<std::string> names;
  std::set<std::string> encodings;
  for (auto* list : {&candidates.named, &events}) {
    std::erase_if(*list, [&](const RecordedEvent& event) {
      return !names.insert(lower(event.name)).second ||
             (!event.encoding.empty() && !encodings.insert(event.encoding).second);
    });
  }
  return candidates;
}

std::vector<ShippedFormula> shipped_formulas(const Recording& recording) {
  const auto& recorded_events = recording.events;
  std::vector<ShippedFormula> formulas;
  for (const auto& entry : shipped_presets(recording.machine.core_type)) {
    const auto* quantity = find_quantity(recording.quantities, entry.preset.name);
    const auto events = events_in(entry);
    auto terms = entry.preset.formula.terms().value_or(std::vector<Term>{});
    for (auto& term : terms) {
      const auto event = std::ranges::find(events, term.name, &RecordedEvent::name);
      if (event == events.end()) continue;
      const auto found = std::ranges::find(recorded_events, event->encoding, &RecordedEvent::encoding);
      // A recorded event of that name but another encoding is not the one that the table means.
      term.name = found != recorded_events.end() ? found->name : event->encoding;
    }
    if (quantity != nullptr && !terms.empty() && events.size() >= terms.size())
      formulas.push_back({quantity->name, terms, entry.preset.caveats});
  }
  return formulas;
}

RecordedEvent with_valid_name(RecordedEvent event) {
  try {
    if (describe_event(event.name).encoding == event.encoding) return event;
  } catch (const Error&) {  // libpfm4 refuses masks that exclude each other
  }
  event.name = event.encoding;
  return event;
}

}  // namespace catkit
