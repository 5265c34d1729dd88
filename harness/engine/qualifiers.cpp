#include "catkit/harness/engine/qualifiers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/components/support/event_overlap.hpp"
#include "catkit/components/support/statistics.hpp"

namespace catkit {
namespace {

[[noreturn]] void refuse_statistic(std::string_view name, std::string_view cause) {
  throw InputError(fmt::format("{:.200}: {}", name, cause));
}

/// Takes a qualifier off the end of the name.
std::optional<EventKind> take_qualifier(std::string_view& name) {
  const auto colon = name.rfind(':');
  if (colon == std::string_view::npos || colon == 0 || name[colon - 1] == ':') return std::nullopt;
  const auto statistic = statistic_named(name.substr(colon + 1));
  if (statistic) name = name.substr(0, colon);
  return statistic;
}

std::string with_qualifier(std::string_view name, EventKind statistic) {
  return fmt::format("{}:{}", name, name_of(statistic));
}

/// A star stands for any run of characters but a colon, so that a pattern never takes in an event's variants.
bool matches_pattern(std::string_view pattern, std::string_view name) {
  const auto fields = split(pattern, ':');
  return std::ranges::equal(fields, split(name, ':'), [](std::string_view field, std::string_view text) {
    const auto pieces = split(field, '*');
    if (pieces.size() == 1) return field == text;
    if (!text.starts_with(pieces.front())) return false;
    text.remove_prefix(pieces.front().size());
    for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
      const auto at = text.find(pieces[i]);
      if (at == std::string_view::npos) return false;
      text.remove_prefix(at + pieces[i].size());
    }
    return text.ends_with(pieces.back());
  });
}

Event over_interval(Event event, EventKind statistic, std::string_view name) {
  if (is_statistic(event.kind)) refuse_statistic(name, "that is a statistic already");
  if (event.kind == EventKind::gauge && statistic == EventKind::sum)
    refuse_statistic(name, "a gauge's levels do not add up over time; use :min, :max or :mean");
  if (event.kind == EventKind::counter && !event.has_samples)
    refuse_statistic(name,
                     "a counter has one value for an interval; a statistic is of a gauge, of a recorder, "
                     "or of the events that a pattern with * matches");
  event.name = with_qualifier(event.name, statistic);
  event.description = fmt::format("{} ({} over the interval)", event.description, name_of(statistic));
  event.encoding = event.generic = "";
  event.kind = statistic;
  if (event.formula.empty()) return event;

  // The same gauge under another name or in another unit.
  const auto terms = Formula::parse(event.formula).terms().value_or(std::vector<Term>{});
  if (terms.size() != 1 || terms.front().weight <= 0)
    refuse_statistic(name, "that is computed from several events; take a statistic of each");
  const auto sampled = "{" + with_qualifier(terms.front().name, statistic) + "}";
  event.formula = terms.front().weight == 1 ? sampled : fmt::format("{} * {}", terms.front().weight, sampled);
  return event;
}

/// In full names.
EventOverlap overlap_of_event(const EventInfo& event) {
  if (!event.formula.empty()) return {Formula::parse(event.formula).names()};
  const auto [component, bare] = split_prefix(event.name);
  auto* overlapping = dynamic_cast<Overlapping*>(&component->get());
  auto overlap = overlapping != nullptr ? overlapping->overlap_of(bare) : EventOverlap{};
  for (auto& part : overlap.parts) part = component->full_name(part);
  return overlap;
}

/// The events that match, less those that only total or restate others of them.
std::vector<EventInfo> instances_of(const RegisteredComponent& component, std::string_view pattern) {
  const auto wanted = lower(pattern);
  std::vector<EventInfo> instances;
  std::set<std::string> names;
  for (auto& listed : component.get().events()) {
    if (!matches_pattern(wanted, lower(listed.name))) continue;
    listed.name = component.full_name(listed.name);
    names.insert(listed.name);
    instances.push_back(std::move(listed));
  }
  std::erase_if(instances, [&](const EventInfo& event) {
    const auto [parts, has_more] = overlap_of_event(event);
    const auto matched = [&](const std::string& part) { return names.contains(part); };
    return !has_more && !parts.empty() && std::ranges::all_of(parts, matched);
  });
  return instances;
}

void require_disjoint(std::span<const EventInfo> instances, std::string_view name) {
  std::map<std::string, const EventInfo*> counted_by;
  for (const auto& instance : instances) {
    for (std::vector pending{instance}; !pending.empty();) {
      const auto event = std::move(pending.back());
      pending.pop_back();
      const auto [entry, is_new] = counted_by.emplace(event.name, &instance);
      if (entry->second != &instance)
        refuse_statistic(name, fmt::format("{} and {} overlap, so part would count twice; narrow the pattern",
                                           entry->second->name, instance.name));
      if (!is_new) continue;
      for (auto& part : overlap_of_event(event).parts) pending.push_back({.name = std::move(part)});
    }
  }
}

std::optional<Event> across_instances(std::string_view pattern, EventKind across, std::string_view name) {
  const auto of_each = take_qualifier(pattern);
  const auto [component, bare] = split_prefix(pattern);
  const auto instances = instances_of(*component, bare);
  if (instances.empty()) return std::nullopt;
  const auto& first = instances.front();
  Event result{.component = component, .across = across};
  for (const auto& listed : instances) {
    if (listed.unit != first.unit || listed.kind != first.kind || listed.has_samples != first.has_samples)
      refuse_statistic(name, fmt::format("{} and {} are not of one kind and unit", first.name, listed.name));
    Event instance{listed, component};
    const bool sampled = instance.kind == EventKind::gauge ? across != EventKind::sum : instance.has_samples;
    if (of_each || sampled) instance = over_interval(std::move(instance), of_each.value_or(across), name);
    const bool adds_up = instance.kind == EventKind::counter && !is_extreme(across);
    const bool keeps_kind = adds_up || instance.kind == across || instance.kind == EventKind::gauge;
    result.kind = keeps_kind ? instance.kind : EventKind::summary;
    result.instances.push_back(std::move(instance.name));
  }
  if (!is_extreme(across)) require_disjoint(instances, name);
  result.name = name;
  result.unit = first.unit;
  result.description = fmt::format("The {} of {}", name_of(across), join(result.instances));
  return result;
}

}  // namespace

std::optional<Event> qualified_event(std::string_view name, std::optional<Event> (*find)(std::string_view)) {
  auto stem = name;
  const auto statistic = take_qualifier(stem);
  if (!statistic) return std::nullopt;
  if (stem.find('*') != std::string_view::npos) return across_instances(stem, *statistic, name);
  if (auto inner = stem; take_qualifier(inner) && take_qualifier(inner))
    refuse_statistic(name, "that is a statistic already");
  auto event = find(stem);
  return event ? std::optional(over_interval(std::move(*event), *statistic, name)) : std::nullopt;
}

bool looks_like_pattern(std::string_view name) {
  return name.find('*') != std::string_view::npos && name.find_first_of("+(){} ") == std::string_view::npos &&
         (name.find(":::") != std::string_view::npos || take_qualifier(name));
}

void refuse_pattern(std::string_view name) {
  if (auto stem = name; take_qualifier(stem))
    throw UnknownEvent(fmt::format("no event matches \"{:.200}\"; a * does not match a colon", stem));
  refuse_statistic(name, "a pattern must end in :min, :max, :mean or :sum");
}

}  // namespace catkit
