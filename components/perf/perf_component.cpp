// The perf component: the catalog and the counters behind the component interface.
#include "catkit/base/lifetime.hpp"
#include "catkit/components/perf/counters.hpp"

namespace catkit {
namespace {

class PerfComponent final : public Component {
 public:
  std::optional<Refused> absence() override {
    try {
      const EventRequest simplest[] = {{.name = "page-faults"}};
      open(simplest, {});
      return std::nullopt;
    } catch (const Refused& refusal) {
      return refusal;
    }
  }

  std::vector<EventInfo> events() override { return host_catalog().events(); }

  std::optional<EventInfo> find(std::string_view name) override {
    auto event = host_catalog().find(name);
    if (!event) return std::nullopt;
    return std::move(event->info);
  }

  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions& options) override {
    return open_perf_counters(host_catalog(), events, options);
  }

  [[nodiscard]] bool can_overflow() const override { return true; }

  bool is_per_thread(std::string_view name) override {
    const auto event = host_catalog().find(name);
    return event && !event->is_uncore();
  }
};

}  // namespace

Component& perf_component() { return lasting<PerfComponent>(); }

}  // namespace catkit
