#include "catkit/harness/benchmark/row.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"
#include "catkit/components/cuda/metrics.hpp"

namespace catkit::hooks {
namespace {

/// Formulas are evaluated on these, so that a sum comes out per iteration and a ratio stays a ratio.
Value per_iteration(const NativeTotal& total, std::int64_t iterations) {
  const auto number = total.net.number();
  const auto kind = total.net.kind();
  if (!number || (kind != EventKind::counter && kind != EventKind::sum)) return total.net;
  const auto count = static_cast<double>(iterations);
  // Taking the cost off must not make a count negative, but a library's own counter may fall.
  const double each = (total.cost_removed > 0 ? std::max(*number, 0.0) : *number) / count;
  // The compiler's few instructions around the loop cannot be told from the hooks' own.
  const double remainder = std::abs(each - std::round(each));
  const bool whole = remainder < 0.01 && remainder * count < total.cost_of_ends;
  return Value::of_real(whole ? std::round(each) : each).covering(total.net.times());
}

Fault missing_count(const std::string& name, Status status) {
  if (status == Status::not_scheduled)
    return {name + " never reached a counter; run the loop for longer, or count fewer events", 3, true};
  if (status == Status::undefined) return {name + " divides by zero", 3, true};
  const bool may_come = status == Status::no_samples || status == Status::unregistered;
  return {fmt::format("{} has no count: {}", name, name_of(status)), 3, may_come};
}

std::optional<Fault> unmet(const Expectation& expected, const Value& value, const Totals& totals) {
  if (totals.other_threads_worked)
    return Fault{expected.event +
                 " cannot be checked, since other threads or processes worked and were not counted"};
  const double counted = value.number().value_or(0);
  const double excess = counted - expected.per_iteration;
  if (std::abs(excess) <= (expected.tolerance + 1e-12) * std::abs(expected.per_iteration))
    return std::nullopt;
  return Fault{
      fmt::format("{} is {}{:.12g} per iteration, but {:.12g}{} was expected", expected.event,
                  value.status() == Status::scaled ? "an estimated " : "", counted, expected.per_iteration,
                  expected.tolerance > 0 ? fmt::format(" within {:g}%", 100 * expected.tolerance) : ""),
      1, true, excess};
}

}  // namespace

Fault clash_with_own_counter(const std::string& name) {
  return {
      "the benchmark has a counter of its own named " + name + "; rename it, or the event with NAME=EVENT",
      2};
}

Row make_row(const Request& request, Selection& selection, const Totals& totals) {
  std::vector<Value> natives;
  std::vector<std::string> swamped;
  for (const auto& total : totals.natives) {
    if (total.cost_varies && total.cost_removed > total.net.number().value_or(total.cost_removed))
      swamped.push_back(selection.natives()[natives.size()].name);
    natives.push_back(per_iteration(total, totals.iterations));
  }
  const auto values = selection.evaluate(natives);

  Row row;
  std::vector<std::string> estimated;
  double least_share = 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto name = counter_name(request.events[i], selection.events()[i]);
    const auto number = values[i].number();
    least_share = std::min(least_share, values[i].running_share());
    if (values[i].status() == Status::scaled) estimated.push_back(name);
    if (number && !row.counters.emplace(name, *number).second)
      row.fault = {fmt::format("two events are named {}", name), 2};
    if (!number && !row.fault) row.fault = missing_count(name, values[i].status());
  }
  for (const auto& expected : request.expectations) {
    const auto event = std::ranges::find(request.events, expected.event) - request.events.begin();
    if (!row.fault) row.fault = unmet(expected, values[event], totals);
  }

  // Notes hold no figures, since aggregates keep a label only if every repetition has the same.
  if (totals.multiplexed) row.counters.emplace("counted_share", least_share);
  if (!estimated.empty()) row.notes.push_back(std::string(estimated_note) + join(estimated, " "));
  if (!swamped.empty()) row.notes.push_back("uncertain, below the timer's own cost: " + join(swamped, " "));
  if (totals.other_threads_worked) row.notes.emplace_back(uncounted_note);
  if (std::ranges::any_of(selection.natives(),
                          [](const auto& native) { return cuda::patches_kernels(native.name); }))
    row.notes.emplace_back("counting slowed the GPU kernels: take times and energy from another run");
  return row;
}

}  // namespace catkit::hooks
