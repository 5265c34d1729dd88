#include "catkit/harness/benchmark/tally.hpp"

#include <algorithm>

namespace catkit::hooks {
namespace {

EventSet open_together_or_in_turns(const std::vector<std::string>& natives, const Scope& scope) {
  try {
    return EventSet(natives, {.scope = scope});
  } catch (const Refused& refusal) {
    if (refusal.status() != Status::not_scheduled) throw;
    return EventSet(natives, {.scope = scope, .multiplex = true});
  }
}

}  // namespace

Tally::Tally(const std::vector<std::string>& natives, const Scope& scope, Between between)
    : set_(open_together_or_in_turns(natives, scope)),
      between_(between),
      at_begin_(natives.size()),
      totals_(natives.size(), Value::of_integer(0)) {
  if (between_ == Between::keep_running) set_.start();
}

void Tally::begin() {
  if (totals_.empty()) return;
  if (between_ == Between::stop) return set_.start();
  std::ranges::copy(set_.read(), at_begin_.begin());
}

void Tally::end() {
  if (totals_.empty()) return;
  const bool stops = between_ == Between::stop;
  const auto values = stops ? set_.stop() : set_.read();
  for (std::size_t i = 0; i < totals_.size(); ++i) totals_[i] += stops ? values[i] : values[i] - at_begin_[i];
  ++intervals_;
}

void Tally::clear() {
  std::ranges::fill(totals_, Value::of_integer(0));
  intervals_ = 0;
}

Value without_cost(const Value& total, double cost) {
  const auto number = total.number();
  // One core type's event may rightly never run. Its times say so to the formula that adds the types up.
  if (!number) return total.extrapolates() ? Value::missing(total.status()) : total;
  if (total.kind() != EventKind::counter) return total;
  const double share = total.extrapolates() ? 1 : total.running_share();
  return Value::of_real(*number - cost * share).covering(total.times());
}

}  // namespace catkit::hooks
