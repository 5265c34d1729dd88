#include "catkit/harness/sources/gpu/candidates.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

namespace catkit::gpu {
namespace {

void add_metric(std::vector<Candidate>& candidates, const cuda::Chip& chip, const cuda::EventName& name,
                bool named) {
  auto selection = chip.select(name);
  if (!selection.additive) {
    throw InputError(
        fmt::format("{} is not a count: it does not grow with a kernel's length", selection.event_name));
  }
  const auto earlier = std::ranges::find_if(
      candidates, [&](const auto& other) { return other.selection.cupti_name == selection.cupti_name; });
  if (earlier == candidates.end()) {
    candidates.push_back({std::move(selection), named});
  } else if (named) {
    earlier->named = true;
  }
}

void add_given(std::vector<Candidate>& candidates, const cuda::Chip& chip, const GivenEvent& given) try {
  auto name = cuda::parse_event_name(given.name);
  if (name.device) throw InputError("a run measures one GPU; choose it with --gpu");
  const auto pattern = name.metric;
  if (pattern.find_first_of("*?") == std::string::npos) return add_metric(candidates, chip, name, true);
  for (const auto& metric : chip.metrics()) {
    if (metric.kind != cuda::Metric::Kind::counter ||
        ::fnmatch(pattern.c_str(), metric.name.c_str(), FNM_CASEFOLD) != 0)
      continue;
    name.metric = metric.name;
    add_metric(candidates, chip, name, false);
  }
} catch (const InputError& error) {
  throw InputError(given.where, error.what());
}

}  // namespace

std::vector<Candidate> choose_metrics(const cuda::Chip& chip, std::span<const GivenEvent> only,
                                      std::span<const GivenEvent> extra) {
  const std::vector<GivenEvent> usual{{"sm__*"}, {"dram__*"}};
  std::vector<Candidate> candidates;
  for (const auto& given : only.empty() ? usual : only) add_given(candidates, chip, given);
  for (const auto& given : only.empty() ? extra : std::span<const GivenEvent>{})
    add_given(candidates, chip, given);
  // One pattern may match nothing, since a suite serves chips with different metrics.
  if (candidates.empty()) {
    throw InputError(only.empty() ? Location{} : only.front().where,
                     fmt::format("no counter of {} matches the events given", chip.name()));
  }
  return candidates;
}

}  // namespace catkit::gpu
