// The source "traced": the counts of the trace that confirms each kernel.
#include "catkit/base/text.hpp"
#include "catkit/harness/run/cpu_source.hpp"
#include "catkit/harness/trace/instruction.hpp"

namespace catkit {
namespace {

class TracedSource : public CpuSource {
 public:
  TracedSource(const RunPlan& plan, const RunOptions& options) : CpuSource(Origin::traced, plan, options) {
    header_.events = chosen_events(
        texts_of(count_quantities({}), [](auto& count) { return std::string(prefix) + count.first; }));
  }

 private:
  static constexpr std::string_view prefix = "traced.";

  [[nodiscard]] std::vector<Reading> read_trace(const Trace& trace) const override {
    return transformed(header_.events, [&](const RecordedEvent& event) {
      const auto found = trace.counts.find(event.name.substr(prefix.size()));
      return found == trace.counts.end() ? Reading{.status = Status::unsupported} : found->second;
    });
  }

  Recording count(Recording recording) override { return recording; }
};

}  // namespace

std::unique_ptr<Source> traced_source(const RunPlan& plan, const RunOptions& options) {
  return std::make_unique<TracedSource>(plan, options);
}

}  // namespace catkit
