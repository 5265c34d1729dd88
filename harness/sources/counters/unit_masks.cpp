#include "catkit/harness/sources/counters/unit_masks.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "catkit/base/encoding.hpp"

namespace catkit {
namespace {

/// "EVENT:A" and "EVENT:B" give "EVENT:A:B"; empty if the names are not of that form.
std::string joined_name(const std::vector<const RecordedEvent*>& events) {
  std::string joined = events[0]->name;
  const auto colon = joined.rfind(':');
  if (colon == std::string::npos || colon == 0 || joined[colon - 1] == ':') return "";
  const auto stem = joined.substr(0, colon + 1);
  for (const auto* event : std::span(events).subspan(1)) {
    if (!event->name.starts_with(stem) || event->name.find('=') != std::string::npos) return "";
    joined += event->name.substr(colon);
  }
  return joined;
}

}  // namespace

std::vector<RecordedEvent> merged_unit_masks(std::span<const Term> terms,
                                             std::span<const RecordedEvent> events) {
  std::map<std::tuple<double, std::string, ConfigWords>, std::vector<const RecordedEvent*>> classes;
  for (const auto& term : terms) {
    const auto event = std::ranges::find(events, term.name, &RecordedEvent::name);
    if (event == events.end()) continue;
    const auto slash = event->encoding.find('/');
    const auto pmu = slash == std::string::npos ? "" : event->encoding.substr(0, slash);
    auto code = Encoding::parse(event->encoding, pmu);
    if (!code) continue;
    code->config[0] &= ~Encoding::unit_mask_bits;
    classes[{term.weight, pmu, code->config}].push_back(&*event);
  }
  std::vector<RecordedEvent> merged;
  for (const auto& [key, members] : classes) {
    const auto& [weight, pmu, config] = key;
    Encoding all{config};
    for (const auto* member : members)
      all.config[0] |= Encoding::parse(member->encoding, pmu).value().config[0];
    const auto encoding = all.text(pmu);
    if (members.size() < 2 || std::ranges::count(events, encoding, &RecordedEvent::encoding) > 0) continue;
    const auto name = joined_name(members);
    merged.push_back({name.empty() ? encoding : name, encoding});
  }
  return merged;
}

}  // namespace catkit
