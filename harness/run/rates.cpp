#include "catkit/harness/run/rates.hpp"

#include <algorithm>

namespace catkit {
namespace {

/// A kernel's place in a table, its time and its count, the last two per iteration.
struct TimedCount {
  std::string row;
  std::string column;
  double nanoseconds;
  double count;
};

std::optional<TimedCount> timed_count(const RateTable& table, const RecordedKernel& kernel) {
  auto labels = kernel.parameters;
  labels.emplace("family", kernel.family);
  // A kernel that the source had to skip may still have been timed.
  if (kernel.status == KernelStatus::failed || !kernel.nanoseconds || !labels.contains(table.rows) ||
      !labels.contains(table.columns) || !kernel.expect.contains(table.quantity)) {
    return std::nullopt;
  }
  return TimedCount{labels[table.rows], labels[table.columns], *kernel.nanoseconds,
                    kernel.expect.at(table.quantity)};
}

/// What `timed` takes and counts beyond its twin in the baseline family.
std::optional<TimedCount> less_baseline(TimedCount timed, const RateTable& table,
                                        std::span<const RecordedKernel> kernels) {
  for (const auto& kernel : kernels) {
    const auto twin = kernel.family == table.baseline ? timed_count(table, kernel) : std::nullopt;
    if (!twin || (twin->row != timed.row && table.rows != "family") ||
        (twin->column != timed.column && table.columns != "family"))
      continue;
    timed.nanoseconds -= twin->nanoseconds;
    timed.count -= twin->count;
    return timed;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Characteristic> best_rates(const RateTable& table, std::span<const RecordedKernel> kernels) {
  std::vector<Characteristic> rates;
  for (const auto& kernel : kernels) {
    if (!table.families.empty() && std::ranges::count(table.families, kernel.family) == 0) continue;
    auto timed = timed_count(table, kernel);
    if (timed && !table.baseline.empty()) timed = less_baseline(*timed, table, kernels);
    if (!timed || timed->nanoseconds <= 0 || (table.inverse && timed->count <= 0)) continue;
    auto cell = std::ranges::find_if(
        rates, [&](const auto& rate) { return rate.row == timed->row && rate.column == timed->column; });
    if (cell == rates.end())
      cell = rates.insert(cell, {table.title, timed->row, timed->column, 0, table.role});
    cell->value = std::max(cell->value, timed->count / timed->nanoseconds);
  }
  for (auto& cell : rates) cell.value = table.inverse ? 1 / cell.value : cell.value;
  return rates;
}

}  // namespace catkit
