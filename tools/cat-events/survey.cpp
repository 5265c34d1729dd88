#include "catkit/tools/cat-events/survey.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"
#include "catkit/components/cuda/cuda.hpp"
#include "catkit/components/perf/libpfm.hpp"
#include "catkit/components/perf/probe.hpp"
#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/harness/presets/quantity.hpp"

namespace catkit {
namespace {

bool matches_search(const EventInfo& event, const SurveyRequest& request) {
  const auto text = lower(event.name + " " + event.description);
  return std::ranges::all_of(
      request.search, [&](const std::string& word) { return text.find(lower(word)) != std::string::npos; });
}

/// A preset that no table defines, or an event whose PMU is absent, still has a name and perhaps a meaning.
Event describe_if_possible(const std::string& name) {
  Event event{{.name = name}};
  try {
    event = describe_event(name);
  } catch (const Refused&) {
    // The trial gives the reason.
  }
  const auto* quantity = find_quantity(shipped_quantities(), name);
  if (event.description.empty() && quantity != nullptr) event.description = quantity->description;
  return event;
}

/// `strict` lets a bad name end the command. Otherwise it is one row's fault, such as a table's unknown term.
void add_tried(Event event, const SurveyRequest& request, bool strict, std::vector<SurveyedEvent>& list) {
  if (!matches_search(event, request)) return;
  auto names = request.with;
  if (std::ranges::find(names, event.name) == names.end()) names.push_back(event.name);
  Trial trial;
  try {
    trial = try_events(names);
  } catch (const InputError& error) {
    if (strict) throw;
    trial = {Status::unsupported, error.what()};
  }
  if (trial.ran() || !request.only_available) list.push_back({std::move(event), std::move(trial)});
}

bool run_together(std::span<const EventInfo> events, const SurveyRequest& request) try {
  auto names = request.with;
  for (const auto& event : events) names.push_back(event.name);
  return try_events(names).ran();
} catch (const Error&) {
  return false;
}

/// Events that run together need no trial each, which would read a table of thousands once for each of them.
void add_tried_in_batches(std::span<EventInfo> events, const RegisteredComponent* component,
                          const SurveyRequest& request, std::vector<SurveyedEvent>& list) {
  constexpr std::size_t batch_size = 128;
  for (std::size_t first = 0; first < events.size(); first += batch_size) {
    const auto batch = events.subspan(first, std::min(batch_size, events.size() - first));
    const bool all_ran = run_together(batch, request);
    for (auto& event : batch) {
      if (all_ran) {
        list.push_back({{std::move(event), component}, Trial{}});
      } else {
        add_tried({std::move(event), component}, request, false, list);
      }
    }
  }
}

std::vector<SurveyedEvent> events_in_libpfm_table(const SurveyRequest& request) {
  const auto* table = find_pfm_pmu(request.libpfm_table);
  if (table == nullptr) {
    throw InputError(fmt::format("libpfm4 has no table \"{:.80}\"{}", request.libpfm_table,
                                 suggestion(request.libpfm_table, texts_of(pfm_pmus(), &PfmPmu::name))));
  }
  std::vector<SurveyedEvent> list;
  for (const auto& known : pfm_names(table->name)) {
    Event event{{.name = table->name + "::" + known.name, .description = known.description},
                &find_component("perf")};
    if (!matches_search(event, request)) continue;
    const auto encoding = pfm_encode_offline(table->name, known.name);
    if (encoding.outcome == PfmOutcome::encoded && table->core)
      event.encoding = Encoding{encoding.config}.text();
    if (encoding.outcome == PfmOutcome::encoded || !known.needs_mask) list.push_back({std::move(event)});
  }
  return list;
}

void list_chip(const SurveyRequest& request, Survey& survey) {
  const cuda::Chip chip(request.chip);
  auto events = request.names.empty() ? cuda::chip_events(chip) : std::vector<EventInfo>{};
  std::vector<std::string> metrics;
  for (const auto& name : request.names) {
    const auto parsed = cuda::parse_event_name(name);
    events.push_back(cuda::chip_event(chip, parsed));
    metrics.push_back(chip.select(parsed).cupti_name);
  }
  if (!metrics.empty()) survey.passes = cuda::Plan(chip.name(), metrics).passes();
  const auto& component = find_component("cuda");
  for (auto& event : events) {
    event.name = component.full_name(event.name);
    if (matches_search(event, request)) survey.natives.push_back({{std::move(event), &component}});
  }
}

}  // namespace

Survey survey_events(const SurveyRequest& request) {
  const auto open_pmu = keep_pmu_open();
  const CatalogLock lock;
  const auto* only = request.component.empty() ? nullptr : &find_component(request.component);
  Survey survey;
  for (const auto& component : components()) {
    if (only != nullptr && only != &component) continue;
    survey.components.push_back({&component, component.get().absence()});
    if (component.name == "sysdetect" && !survey.components.back().absence) survey.topology = host_topology();
  }
  if (!request.libpfm_table.empty()) {
    survey.natives = events_in_libpfm_table(request);
    return survey;
  }
  if (!request.chip.empty()) {
    list_chip(request, survey);
    return survey;
  }
  if (!request.with.empty()) {
    if (const auto trial = try_events(request.with); !trial.ran()) throw Unavailable(trial.reason);
  }
  for (const auto& name : request.names) {
    auto event = describe_if_possible(name);
    const bool native =
        event.component != nullptr || (event.formula.empty() && !upper(name).starts_with("PAPI_"));
    add_tried(std::move(event), request, true, native ? survey.natives : survey.presets);
  }
  if (!request.names.empty()) return survey;

  if (request.presets && only == nullptr) {
    for (const auto& name : known_presets())
      add_tried(describe_if_possible(name), request, false, survey.presets);
    for (const auto& rate : rates()) add_tried({rate}, request, false, survey.presets);
  }
  for (const auto& [component, absence] : survey.components) {
    if (!request.natives) break;
    auto events = list_events(*component);
    std::erase_if(events, [&](const EventInfo& event) { return !matches_search(event, request); });
    // Trying a GPU's metric takes a tenth of a second, and a chip has thousands.
    if (component->name != "cuda" || events.size() <= 50) {
      add_tried_in_batches(events, component, request, survey.natives);
    } else if (!request.only_available) {
      for (auto& event : events) survey.natives.push_back({{std::move(event), component}});
    }
  }
  return survey;
}

}  // namespace catkit
