// The time component: the wall clock as an event, so that a formula can give a rate.
#include <chrono>

#include "catkit/components/component.hpp"

namespace catkit {
namespace {

class WallClock final : public SampledCounters {
 public:
  using SampledCounters::SampledCounters;

 private:
  void sample(std::span<Value> totals) override {
    const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
    for (auto& total : totals) total = Value::of_integer(now.count());
  }
};

class TimeComponent final : public Component {
 public:
  std::optional<Refused> absence() override { return std::nullopt; }

  std::vector<EventInfo> events() override {
    return {{.name = "nanoseconds", .description = "Real time that has passed", .unit = "ns"},
            {.name = "seconds",
             .description = "Real time that has passed",
             .unit = "s",
             .formula = "time:::nanoseconds / 1e9"}};
  }

  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions&) override {
    return std::make_unique<WallClock>(events.size());
  }

  bool is_per_thread(std::string_view) override { return true; }
};

}  // namespace

Component& time_component() {
  static TimeComponent component;
  return component;
}

}  // namespace catkit
