#include "catkit/harness/engine/trial.hpp"

#include <fmt/core.h>

#include "catkit/harness/engine/event_set.hpp"

namespace catkit {

Trial try_events(const std::vector<std::string>& names, const CountOptions& options) {
  try {
    auto quick = options;
    quick.user_reads = false;
    quick.scope.from_exec = false;  // no exec comes during the trial
    EventSet set(names, quick);
    set.start();
    set.stop();
    // The natives, since a ratio of two counts this short may well be 0 / 0.
    const auto values = set.read_natives();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto status = values[i].status();
      // Events that take turns, or that wait for another core type, need not have had their turn yet.
      const bool waiting = status == Status::not_scheduled && values[i].times().enabled > 0 &&
                           (options.multiplex || !values[i].extrapolates());
      if (!values[i].has_number() && !waiting && status != Status::no_samples)
        return {status,
                fmt::format("{} opened, but is {}", set.selection().natives()[i].name, name_of(status))};
    }
    return {};
  } catch (const Refused& refusal) {
    return {refusal.status(), refusal.what()};
  }
}

std::vector<std::string> default_events(const CountOptions& options) {
  auto names = software_default_events();
  names.insert(names.end(), {"PAPI_TOT_INS", "PAPI_TOT_CYC", "IPC"});
  return try_events(names, options).ran() ? names : software_default_events();
}

}  // namespace catkit
