#include "catkit/harness/engine/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/perf/tracepoint.hpp"
#include "catkit/components/support/own_reads.hpp"
#include "catkit/harness/engine/qualifiers.hpp"

namespace catkit {
namespace {

bool is_label(std::string_view text) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !text.empty() && std::ranges::all_of(text, allowed);
}

/// Whether the text is a formula, and more than a bare name.
bool is_arithmetic(std::string_view text) {
  try {
    const auto formula = Formula::parse(text);
    return !formula.names().empty() && formula.names().front() != text;
  } catch (const InputError&) {
    return false;
  }
}

Event preset_event(std::vector<ResolvedPreset> presets) {
  Event event;
  const auto& first = presets.front();
  event.name = first.preset.name;
  event.description = first.preset.description;
  event.across_core_types = presets.size() > 1;
  for (const auto& preset : presets) {
    if (!event.formula.empty()) event.formula += " + ";
    event.formula += event.across_core_types ? "(" + preset.formula.text() + ")" : preset.formula.text();
  }
  event.presets = std::move(presets);
  return event;
}

[[noreturn]] void refuse_preset(std::string_view name) {
  const auto known = known_presets();
  if (std::ranges::binary_search(known, upper(name)))
    throw Refused(Status::unsupported, {std::string(name)}, why_no_preset(upper(name)));
  throw UnknownEvent(fmt::format("no preset is named \"{:.80}\"{}", name, suggestion(name, known)));
}

std::optional<Event> listed_event(std::string_view name) {
  const auto [component, bare] = split_prefix(name);
  std::optional<EventInfo> info;
  try {
    info = component->get().find(bare);
  } catch (const UnknownEvent& error) {
    throw UnknownEvent(fmt::format("{:.200}: {}", name, error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{:.200}: {}", name, error.what()));
  }
  if (!info) return std::nullopt;
  info->name = component->full_name(info->name);
  return Event{std::move(*info), component};
}

/// A component's own meaning of a name comes first, since a unit mask may well be named MAX.
std::optional<Event> native_event(std::string_view name) {
  try {
    if (auto event = listed_event(name)) return event;
  } catch (const InputError&) {
    if (auto event = qualified_event(name, native_event)) return event;
    throw;
  }
  return qualified_event(name, native_event);
}

/// The letter case must match, since it alone tells appio's READ_BYTES from io's read_bytes.
std::optional<Event> bare_event(std::string_view name) {
  if (name.find(":::") != std::string_view::npos) return std::nullopt;
  for (const auto& component : components()) {
    const auto info = component.bare_names ? component.get().find(name) : std::nullopt;
    if (info && info->name == name) return native_event(component.full_name(name));
  }
  return std::nullopt;
}

[[noreturn]] void refuse_native(std::string_view name) {
  const auto [component, bare] = split_prefix(name);
  // perf knows its names even where it may not count them.
  if (!component->is_perf()) {
    if (const auto absence = component->get().absence())
      throw Refused(absence->status(), {std::string(name)},
                    fmt::format("{:.200}: {}", name, absence->what()));
  }
  if (name.find('*') != std::string_view::npos) refuse_pattern(name);
  auto known = texts_of(list_events(*component), &EventInfo::name);
  const auto stem = [](std::string_view text) { return lower(text.substr(0, text.find(':'))); };
  // After the name of an event, what follows the colon is a misspelt unit mask.
  if (component->is_perf() && std::ranges::count(known, stem(bare), stem) == 0) {
    if (const auto denial = hidden_tracepoint(system_root(), bare)) throw Refused(*denial);
  }
  for (const auto& rate : rates()) known.push_back(rate.name);
  throw UnknownEvent(fmt::format("no event is named \"{:.200}\"{}", name, suggestion(name, known)));
}

/// Whether the text ends inside `pmu/term=1`, so that a comma after it does not end the name.
bool inside_terms(std::string_view text, std::string_view rest) {
  constexpr std::size_t longest = 1024;  // or a long list would be searched again at each comma
  if (text.size() > longest) return false;
  rest = rest.substr(0, longest);
  const auto slash = text.find('/');
  if (slash == std::string_view::npos || text.find('/', slash + 1) != std::string_view::npos) return false;
  if (!is_label(trim(text.substr(0, slash))) || rest.find('/') == std::string_view::npos) return false;
  // In `a/b,c/d` the next slash divides; in `cpu/b,c/` only a qualifier or another name can follow it.
  const auto after = rest.substr(rest.find('/') + 1);
  const auto ending = trim(after.substr(0, after.find(',')));
  return (ending.find_first_not_of(":uk") == std::string_view::npos || ending.starts_with(":cpu=")) &&
         (after.find('/') == std::string_view::npos || after.find(',') < after.find('/'));
}

}  // namespace

std::span<const EventInfo> rates() {
  static const auto* const all = new std::vector<EventInfo>{
      // outlives reports at exit
      {.name = "IPC", .description = "Instructions per cycle", .formula = "PAPI_TOT_INS / PAPI_TOT_CYC"},
      {.name = "FLOPS",
       .description = "Floating-point operations per second of real time",
       .unit = "FLOP/s",
       .formula = "PAPI_FP_OPS / time:::seconds"},
      {.name = "SP_FLOPS",
       .description = "Single-precision operations per second of real time",
       .unit = "FLOP/s",
       .formula = "PAPI_SP_OPS / time:::seconds"},
      {.name = "DP_FLOPS",
       .description = "Double-precision operations per second of real time",
       .unit = "FLOP/s",
       .formula = "PAPI_DP_OPS / time:::seconds"},
      {.name = "BRANCH_MISS_RATIO",
       .description = "The share of branches that were mispredicted",
       .formula = "PAPI_BR_MSP / PAPI_BR_INS"},
      {.name = "L1_MISS_RATIO",
       .description = "The share of level 1 data cache accesses that missed",
       .formula = "PAPI_L1_DCM / PAPI_L1_DCA"},
  };
  return *all;
}

Event describe_event(std::string_view name) {
  const OwnLoading loading;
  name = trim(name);
  constexpr std::size_t longest = 65536;
  if (name.empty()) throw InputError("an event's name is empty");
  if (name.size() > longest)
    throw InputError(fmt::format("an event's name is longer than {} characters", longest));
  const auto formula_event = [](std::string_view label, std::string_view text) {
    return Event{{.name = std::string(label), .formula = Formula::parse(text).text()}};
  };
  if (const auto equals = name.find('=');
      equals != std::string_view::npos && is_label(trim(name.substr(0, equals))))
    return formula_event(trim(name.substr(0, equals)), name.substr(equals + 1));
  if (const auto* rate = find_ignoring_case(rates(), name, &EventInfo::name)) return {*rate};
  if (is_label(name) && upper(name).starts_with("PAPI_")) {
    auto presets = resolve_preset(name);
    if (presets.empty()) refuse_preset(name);
    return preset_event(std::move(presets));
  }
  // A word such as "read" also reads as a raw code.
  if (parse_raw_code(name) && name.find_first_of("0123456789") == std::string_view::npos) {
    if (auto presets = resolve_preset(name); !presets.empty()) return preset_event(std::move(presets));
  }
  // `cpu/cycles/u` also reads as two divisions, so an event comes first.
  try {
    if (auto event = native_event(name)) return std::move(*event);
  } catch (const InputError&) {
    if (auto event = is_arithmetic(name) ? std::nullopt : bare_event(name)) return std::move(*event);
    if (!is_arithmetic(name) || name.ends_with("/u") || name.ends_with("/k")) throw;
  }
  if (!is_arithmetic(name) && looks_like_pattern(name)) refuse_native(name);
  if (is_arithmetic(name) || name.find_first_of("+*(){}") != std::string_view::npos)
    return formula_event(name, name);
  if (auto presets = resolve_preset(name); !presets.empty()) return preset_event(std::move(presets));
  if (std::ranges::count(known_presets(), upper(name)) > 0) refuse_preset(name);
  if (auto event = bare_event(name)) return std::move(*event);
  refuse_native(name);
}

std::vector<EventInfo> list_events(const RegisteredComponent& component) {
  const OwnLoading loading;
  auto events = component.get().events();
  for (auto& event : events) event.name = component.full_name(event.name);
  return events;
}

std::vector<std::string> split_event_list(std::string_view list) {
  std::vector<std::string> names;
  std::size_t start = 0;
  bool in_braces = false;
  for (std::size_t i = 0; i <= list.size(); ++i) {
    const char c = i < list.size() ? list[i] : ',';
    if (c == '{' || c == '}') in_braces = c == '{';
    if (c != ',') continue;
    const auto name = trim(list.substr(start, i - start));
    if (i < list.size() && (in_braces || inside_terms(name, list.substr(i)))) continue;
    if (!name.empty()) names.emplace_back(name);
    start = i + 1;
  }
  return names;
}

std::vector<std::string> split_event_lists(std::span<const std::string> lists) {
  std::vector<std::string> names;
  for (const auto& list : lists) std::ranges::move(split_event_list(list), std::back_inserter(names));
  return names;
}

}  // namespace catkit
