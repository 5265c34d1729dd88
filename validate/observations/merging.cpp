#include "catkit/validate/observations/merging.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

/// Appends `more` to a column of `before` rows, to make `after`. Either part may be absent.
template <typename T>
void append_rows(std::vector<T>& column, const std::vector<T>& more, std::size_t before, std::size_t after,
                 T absent) {
  column.resize(before, absent);
  column.insert(column.end(), more.begin(), more.end());
  column.resize(after, absent);
}

/// Pairs each column of `ours` with its namesake in `theirs`, or with an empty one, adding those it lacks.
template <typename Column, typename Join>
void join_columns(std::vector<Column>& ours, const std::vector<Column>& theirs, Join join) {
  std::map<std::string, const Column*> unpaired;
  for (const auto& column : theirs) unpaired[lower(column.name)] = &column;
  for (auto& column : ours) {
    const auto twin = unpaired.extract(lower(column.name));
    join(column, twin ? *twin.mapped() : Column{});
  }
  for (const auto& column : theirs) {
    if (unpaired.contains(lower(column.name))) join(ours.emplace_back(), column);
  }
}

/// Two runs of a suite with different events are one wide measurement.
void lend_readings(Observations& observations) {
  std::map<std::pair<std::size_t, std::string_view>, std::vector<std::size_t>> runs;
  for (std::size_t row = 0; row < observations.kernels.size(); ++row) {
    runs[{observations.kernels[row].original, observations.kernels[row].name}].push_back(row);
  }
  for (const auto& [kernel, rows] : runs) {
    if (rows.size() < 2) continue;
    for (auto& event : observations.events) {
      const auto lender =
          std::ranges::find_if(rows, [&](auto row) { return !std::isnan(event.values[row]); });
      if (lender == rows.end()) continue;
      for (const auto row : rows) {
        if (!std::isnan(event.values[row])) continue;
        event.values[row] = event.values[*lender];
        if (event.statuses.empty()) continue;
        event.spreads[row] = event.spreads[*lender];
        event.statuses[row] = event.statuses[*lender];
      }
    }
  }
}

/// What the runs that were made for a quantity left untested, less what another of them tested.
std::vector<std::string> open_gaps(std::span<const Observations> runs, const std::string& name) {
  const bool requested = std::ranges::any_of(runs, [&](const Observations& run) {
    const auto* quantity = find_quantity(run, name);
    return quantity != nullptr && quantity->requested;
  });
  std::vector<std::string> gaps;
  std::set<std::string_view> tested;
  for (const auto& run : runs) {
    const auto* quantity = find_quantity(run, name);
    if (quantity == nullptr || quantity->requested != requested) continue;
    for (const auto& gap : quantity->untested) add_once(gaps, gap);
    for (const auto& kernel : run.kernels) {
      tested.insert(kernel.name);
      for (const auto* group : {&kernel.family, &kernel.part}) {
        if (std::ranges::count(quantity->untested, *group) == 0) tested.insert(*group);
      }
    }
  }
  std::erase_if(gaps, [&](const std::string& gap) { return tested.contains(gap); });
  return gaps;
}

void append_run(Observations& all, Observations run) {
  const auto before = all.kernels.size();
  const auto after = before + run.kernels.size();
  std::ranges::move(run.kernels, std::back_inserter(all.kernels));
  join_columns(all.events, run.events, [&](ObservedEvent& event, const ObservedEvent& twin) {
    if (event.name.empty()) event.name = twin.name;
    if (event.encoding.empty()) event.encoding = twin.encoding;
    if (event.generic.empty()) event.generic = twin.generic;
    event.wrapped.insert(event.wrapped.end(), twin.wrapped.begin(), twin.wrapped.end());
    append_rows(event.values, twin.values, before, after, not_known);
    if (event.statuses.empty() && twin.statuses.empty()) return;
    append_rows(event.spreads, twin.spreads, before, after, 0.0);
    append_rows(event.statuses, twin.statuses, before, after, Status::counted);
  });
  join_columns(all.quantities, run.quantities, [&](ObservedQuantity& quantity, const ObservedQuantity& twin) {
    auto expected = std::move(quantity.expected);
    append_rows(expected, twin.expected, before, after, not_known);
    auto lacks = quantity.lacks ? quantity.lacks : twin.lacks;
    if (lacks && twin.lacks)
      std::erase_if(*lacks,
                    [&](const auto& part) { return std::ranges::count(twin.lacks.value(), part) == 0; });
    // The first run that was made for it defines it.
    if (quantity.name.empty() || (!quantity.requested && twin.requested && !twin.name.empty()))
      quantity = twin;
    if (!quantity.shipped) quantity.shipped = twin.shipped;
    quantity.expected = std::move(expected);
    quantity.lacks = std::move(lacks);
  });
  all.search_finished = all.search_finished && run.search_finished;
  for (const auto& cpu : run.cpus) add_once(all.cpus, cpu);
  for (const auto& file : run.files) add_once(all.files, file);
  for (const auto& caveat : run.caveats) add_once(all.caveats, caveat);
  std::ranges::move(run.recounts, std::back_inserter(all.recounts));
  std::ranges::move(run.uncounted, std::back_inserter(all.uncounted));
}

}  // namespace

Observations merged(std::vector<Observations> runs) {
  if (runs.size() == 1) return std::move(runs[0]);
  std::map<std::string, std::vector<std::string>> gaps;
  for (const auto& run : runs) {
    for (const auto& quantity : run.quantities) {
      if (!quantity.untested.empty() && !gaps.contains(lower(quantity.name)))
        gaps[lower(quantity.name)] = open_gaps(runs, quantity.name);
    }
  }
  auto all = std::move(runs[0]);
  for (auto& run : std::span(runs).subspan(1)) append_run(all, std::move(run));
  for (auto& quantity : all.quantities) quantity.untested = gaps[lower(quantity.name)];
  std::set<std::string> listed;
  for (const auto& event : all.events) listed.insert(event.name);
  std::erase_if(all.uncounted, [&](const DroppedEvent& event) { return !listed.insert(event.name).second; });
  put_in_order(all);
  lend_readings(all);
  return all;
}

}  // namespace catkit
