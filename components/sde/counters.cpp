// The sde component, which reads what the libraries of a process have registered.
#include "catkit/components/sde/handover.hpp"
#include "catkit/components/sde/slots.hpp"
#include "catkit/components/support/event_overlap.hpp"
#include "catkit/components/support/statistics.hpp"

namespace catkit::sde {
namespace {

class WatchCounters final : public Counters {
 public:
  WatchCounters(std::span<const EventRequest> events, Watch::Removal removal) {
    const std::scoped_lock lock(table_mutex);
    for (const auto& event : events) watches_.emplace_back(event.name, event.statistic, removal);
  }
  ~WatchCounters() override {
    const std::scoped_lock lock(table_mutex);
    watches_.clear();
  }

  void start() override { for_each(&Watch::start); }
  void zero() override { for_each(&Watch::zero); }
  void stop() override { for_each(&Watch::stop); }
  void read(std::span<Value> values) override {
    const std::scoped_lock lock(table_mutex);
    auto value = values.begin();
    for (auto& watch : watches_) *value++ = watch.read();
  }

 private:
  void for_each(void (Watch::*call)()) {
    const std::scoped_lock lock(table_mutex);
    for (auto& watch : watches_) (watch.*call)();
  }

  std::list<Watch> watches_;
};

EventInfo registered_event(std::string_view name, const Source& source) {
  return {.name = std::string(name),
          .description = source.description,
          .kind = source.kind,
          .has_samples = source.recorder != nullptr};
}

/// Whether the text can be an event's name, and is no formula, pattern or name with a statistic qualifier.
bool may_be_registered_later(std::string_view name) {
  const auto last = name.substr(name.rfind(':') + 1);
  const auto stem = name.substr(0, name.rfind(':'));
  if (name.find("::") == std::string_view::npos || name.starts_with(':') || last.empty()) return false;
  if (name.find_first_of("+*/(){}\n") != std::string_view::npos) return false;
  if (name.find(" -") != std::string_view::npos || name.find(":::") != std::string_view::npos) return false;
  if (stem.ends_with(':')) return true;
  // PAPI's recorders have events of their own that end in :MIN and :MAX.
  if (last == "MIN" || last == "MAX") return source_of(stem) == nullptr;
  return !statistic_named(last);
}

/// The events belong to the whole process, whichever of its threads a scope names.
class SdeComponent final : public Component, public Overlapping {
 public:
  explicit SdeComponent(Watch::Removal removal) : removal_(removal) {}

  std::optional<Refused> absence() override { return std::nullopt; }

  std::vector<EventInfo> events() override {
    const std::scoped_lock lock(table_mutex);
    std::vector<EventInfo> events;
    for (const auto& [name, slot] : slots()) {
      if (slot.source) events.push_back(registered_event(name, *slot.source));
    }
    return events;
  }

  /// Also takes a name that is not registered yet.
  std::optional<EventInfo> find(std::string_view name) override {
    const std::scoped_lock lock(table_mutex);
    if (const auto* source = source_of(name)) return registered_event(name, *source);
    if (may_be_registered_later(name))
      return EventInfo{
          .name = std::string(name), .description = "A software-defined event", .has_samples = true};
    if (name.find("::") == std::string_view::npos)
      throw UnknownEvent("a software-defined event is named sde:::LIBRARY::EVENT");
    return std::nullopt;
  }

  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions& options) override {
    if (options.scope.is_in_this_process()) return std::make_unique<WatchCounters>(events, removal_);
    if (auto counters = Handover::open(events, options.scope)) return counters;
    const auto name = "sde:::" + events.front().name;
    throw Refused(Status::unsupported, {name},
                  name +
                      ": a software-defined event can be read only in its own process, or by a cat-stat that "
                      "starts the command, without --pid, --cpu or --all-cpus");
  }

  std::unique_ptr<Counters> open_statistics(std::span<const EventRequest> events,
                                            const CountOptions& options) override {
    // Another process takes its own samples.
    return options.scope.is_in_this_process() ? Component::open_statistics(events, options)
                                              : open(events, options);
  }

  EventOverlap overlap_of(std::string_view name) override {
    const std::scoped_lock lock(table_mutex);
    const auto* source = source_of(name);
    return source != nullptr ? EventOverlap{source->members} : EventOverlap{};
  }

 private:
  Watch::Removal removal_;
};

}  // namespace

std::unique_ptr<Component> component_for_handover() {
  return std::make_unique<SdeComponent>(Watch::Removal::ends);
}

}  // namespace catkit::sde

namespace catkit {

Component& sde_component() {
  static auto* const component =
      new sde::SdeComponent(sde::Watch::Removal::spoils);  // outlives reports at exit
  return *component;
}

}  // namespace catkit
