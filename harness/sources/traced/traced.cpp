// The source "traced": the counts of the trace that confirms each kernel.
#include "catkit/harness/run/cpu_source.hpp"
#include "catkit/harness/trace/instruction.hpp"

namespace catkit {
namespace {

class TracedSource : public CpuSource {
 public:
  TracedSource(const RunPlan& plan, const RunOptions& options) : CpuSource(Origin::traced, plan, options) {
    std::vector<std::string> names;
    for (const auto& count : count_quantities({})) names.push_back(std::string(prefix) + count.first);
    header_.events = chosen_events(names);
  }

 private:
  static constexpr std::string_view prefix = "traced.";

  [[nodiscard]] std::vector<Reading> read_trace(const Trace& trace) const override {
    std::vector<Reading> readings;
    for (const auto& event : header_.events) {
      const auto found = trace.counts.find(event.name.substr(prefix.size()));
      readings.push_back(found == trace.counts.end() ? Reading{.status = Status::unsupported}
                                                     : found->second);
    }
    return readings;
  }

  Recording count(Recording recording) override { return recording; }
};

}  // namespace

std::unique_ptr<Source> traced_source(const RunPlan& plan, const RunOptions& options) {
  return std::make_unique<TracedSource>(plan, options);
}

}  // namespace catkit
