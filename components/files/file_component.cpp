#include "catkit/components/files/file_component.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"
#include "catkit/components/files/file_counters.hpp"
#include "catkit/components/support/viewpoint.hpp"

namespace catkit {
const FileEvent* FileComponent::best_match(std::string_view name) const {
  const auto rank = [&](const FileEvent* event) {
    return std::pair(event->info.name == name, event->listed);
  };
  const auto alike = by_name_.find(lower(name));
  return alike == by_name_.end() ? nullptr : *std::ranges::max_element(alike->second, {}, rank);
}

std::optional<FileEvent> FileComponent::match_or_raw(std::string_view name) {
  constexpr std::string_view raw = ":raw";
  known();
  if (const auto* event = best_match(name)) return *event;
  if (!lower(name).ends_with(raw)) return std::nullopt;
  const auto* event = best_match(name.substr(0, name.size() - raw.size()));
  if (event == nullptr || event->file.empty()) return std::nullopt;
  auto result = unscaled(*event);
  result.info.name += raw;
  return result;
}

const std::vector<FileEvent>& FileComponent::known() {
  // Devices come and go, but a listing looks hundreds of names up in a row.
  if (std::chrono::steady_clock::now() >= good_until_ || scanned_for_ != Viewpoint::task()) {
    known_ = scan();
    by_name_.clear();
    for (const auto& event : known_) by_name_[lower(event.info.name)].push_back(&event);
    scanned_for_ = Viewpoint::task();
    good_until_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  }
  return known_;
}

std::optional<FileEvent> FileComponent::look_up(std::string_view name) {
  const bool is_fresh = std::chrono::steady_clock::now() >= good_until_;
  auto event = match_or_raw(name);
  if (event || is_fresh) return event;
  good_until_ = {};
  return match_or_raw(name);
}

std::optional<Refused> FileComponent::absence() {
  std::optional<Refused> first;
  const auto candidates = known();  // opening can scan anew
  for (const auto& event : candidates) {
    if (!event.listed || !is_essential(event)) continue;
    try {
      const EventRequest request[] = {{.name = event.info.name}};
      open(request, {});
      return std::nullopt;
    } catch (const Refused& refusal) {
      if (!first) first = refusal;
    }
  }
  return first ? *first : Refused(Status::unsupported, {}, if_empty_);
}

std::vector<EventInfo> FileComponent::events() {
  good_until_ = {};
  std::vector<EventInfo> listed;
  for (const auto& event : known()) {
    if (event.listed) listed.push_back(event.info);
  }
  return listed;
}

std::optional<EventInfo> FileComponent::find(std::string_view name) {
  auto event = look_up(name);
  if (!event) return std::nullopt;
  return std::move(event->info);
}

std::vector<FileEvent> FileComponent::resolve(std::span<const EventRequest> events) {
  return transformed(events, [&](const EventRequest& request) {
    const auto name = name_ + ":::" + request.name;
    auto event = look_up(request.name);
    if (!event) throw Refused(Status::unsupported, {name}, name + ": it is no longer there");
    event->info.name = name;
    return std::move(*event);
  });
}

std::unique_ptr<Counters> FileComponent::open(std::span<const EventRequest> events, const CountOptions&) {
  return std::make_unique<FileCounters>(resolve(events));
}

std::optional<Refused> PapiNames::absence() {
  if (auto absent = source_.absence()) return absent;
  return known().empty() ? FileComponent::absence() : std::nullopt;
}

std::string plain_name(std::string_view text) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
  };
  std::string name(text);
  std::ranges::replace_if(name, std::not_fn(is_plain), '_');
  return name;
}

std::string unique_name(const std::string& name, std::set<std::string>& taken) {
  auto result = name;
  for (int number = 2; !taken.insert(result).second; ++number) result = fmt::format("{}.{}", name, number);
  return result;
}

FileEvent second_name(FileEvent event, std::string name) {
  event.info.name = std::move(name);
  event.listed = false;
  return event;
}

FileEvent unscaled(FileEvent event) {
  if (event.multiplier != 1 || event.divisor != 1) event.info.unit = event.raw_unit;
  event.multiplier = 1;
  event.divisor = 1;
  return event;
}

}  // namespace catkit
