// The sde component, which reads what the libraries of a process have registered.
#pragma once

#include "catkit/components/component.hpp"
#include "catkit/components/sde/slots.hpp"
#include "catkit/components/support/event_overlap.hpp"

namespace catkit::sde {

/// The events belong to the whole process, whichever of its threads a scope names.
class SdeComponent final : public Component, public Overlapping {
 public:
  explicit SdeComponent(Watch::Removal removal) : removal_(removal) {}

  std::optional<Refused> absence() override { return std::nullopt; }
  std::vector<EventInfo> events() override;
  /// Also takes a name that is not registered yet.
  std::optional<EventInfo> find(std::string_view name) override;
  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions& options) override;
  std::unique_ptr<Counters> open_statistics(std::span<const EventRequest> events,
                                            const CountOptions& options) override;
  EventOverlap overlap_of(std::string_view name) override;

 private:
  Watch::Removal removal_;
};

}  // namespace catkit::sde
