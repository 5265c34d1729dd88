#include "catkit/harness/sources/counters/unit_masks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

namespace catkit {
namespace {

constexpr std::uint64_t unit_mask_bits = 0xff00;

/// The number in an encoding of the form "r1c7" or "cpu_core/config=0x1c7/", and the text around it.
struct RawEncoding {
  std::string before;
  std::uint64_t config = 0;
  std::string after;
};

std::optional<RawEncoding> raw_encoding(const std::string& text) {
  constexpr std::string_view term = "/config=0x";
  const auto named = text.find(term);
  if (named == std::string::npos && !text.starts_with('r')) return std::nullopt;
  const auto start = named == std::string::npos ? 1 : named + term.size();
  RawEncoding raw{text.substr(0, start)};
  const auto [end, error] = std::from_chars(text.data() + start, text.data() + text.size(), raw.config, 16);
  raw.after = end;
  if (error != std::errc{} || (named == std::string::npos && !raw.after.empty())) return std::nullopt;
  return raw;
}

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
  std::map<std::tuple<double, std::string, std::uint64_t, std::string>, std::vector<const RecordedEvent*>>
      classes;
  for (const auto& term : terms) {
    const auto event = std::ranges::find(events, term.name, &RecordedEvent::name);
    const auto raw = event == events.end() ? std::nullopt : raw_encoding(event->encoding);
    if (raw)
      classes[{term.weight, raw->before, raw->config & ~unit_mask_bits, raw->after}].push_back(&*event);
  }
  std::vector<RecordedEvent> merged;
  for (const auto& [key, members] : classes) {
    std::uint64_t config = 0;
    for (const auto* member : members) config |= raw_encoding(member->encoding)->config;
    const auto encoding = fmt::format("{}{:x}{}", std::get<1>(key), config, std::get<3>(key));
    if (members.size() < 2 || std::ranges::count(events, encoding, &RecordedEvent::encoding) > 0) continue;
    const auto name = joined_name(members);
    merged.push_back({name.empty() ? encoding : name, encoding});
  }
  return merged;
}

}  // namespace catkit
