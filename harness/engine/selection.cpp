#include "catkit/harness/engine/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "catkit/components/support/statistics.hpp"

namespace catkit {

Selection::Selection(std::span<const std::string> names) {
  for (const auto& name : names) {
    auto event = describe_event(name);
    auto source = add(event, 0);
    const auto same = [&](Source other) { return !other.derived && other.index == source.index; };
    if (event.is_native() && !event.has_one_counter && std::ranges::any_of(sources_, same)) {
      source.index = natives_.size();
      natives_.push_back(event);
    }
    if (!source.derived) {
      event.unit = natives_[source.index].unit;
      event.kind = natives_[source.index].kind;
    }
    for (const auto& native : natives_) {
      if (native.stepping.period > event.stepping.period && uses(source, native.name))
        event.stepping = native.stepping;
    }
    event.presets = std::exchange(presets_met_, {});
    sources_.push_back(source);
    events_.push_back(std::move(event));
  }
  if (std::ranges::any_of(natives_, [](const Event& native) { return static_cast<bool>(native.stepping); }))
    judged_.resize(natives_.size());
  derived_.resize(derivations_.size());
  for (const auto& derivation : derivations_)
    operands_.resize(std::max(operands_.size(), derivation.inputs.size()));
}

Selection::Source Selection::add(const Event& event, int depth) {
  if (event.is_native()) {
    const auto same = [&](const Event& other) {
      return other.name == event.name || (event.has_one_counter && other.encoding == event.encoding);
    };
    const std::size_t index = std::ranges::find_if(natives_, same) - natives_.begin();
    if (index == natives_.size()) natives_.push_back(event);
    return {false, index};
  }
  if (depth > 8 || derivations_.size() > 4096)
    throw InputError(
        fmt::format("{:.80} is defined in terms of itself, or of too many other formulas", event.name));
  if (!event.instances.empty()) {
    Derivation statistic{.across = event.across};
    for (const auto& name : event.instances) statistic.inputs.push_back(add(describe_event(name), depth + 1));
    derivations_.push_back(std::move(statistic));
    return {true, derivations_.size() - 1};
  }
  if (event.presets.empty())
    return add_formula(Formula::parse(event.formula), event.across_core_types, depth);
  presets_met_.insert(presets_met_.end(), event.presets.begin(), event.presets.end());
  if (event.presets.size() == 1) return add_formula(event.presets.front().formula, false, depth);

  Derivation sum{.across_core_types = true};
  std::vector<Term> parts;
  for (const auto& preset : event.presets) {
    if (!preset.formula.terms())
      throw Refused(Status::unsupported, {event.name},
                    event.name + ": a ratio cannot be added up over core types");
    sum.inputs.push_back(add_formula(preset.formula, false, depth));
    sum.weights.push_back(1);
    parts.push_back({preset.core_type, 1});
  }
  sum.formula = Formula::sum(parts);
  derivations_.push_back(std::move(sum));
  return {true, derivations_.size() - 1};
}

Selection::Source Selection::add_formula(const Formula& formula, bool across_core_types, int depth) {
  Derivation derivation{.formula = formula, .across_core_types = across_core_types};
  for (const auto& name : formula.names()) derivation.inputs.push_back(add(describe_event(name), depth + 1));
  if (formula.steps().size() == 1 && derivation.inputs.size() == 1) return derivation.inputs.front();

  const auto terms = formula.terms().value_or(std::vector<Term>{});
  const auto whole = [](const Term& term) {
    return std::abs(term.weight) < 1e15 && term.weight == std::round(term.weight);
  };
  if (std::ranges::all_of(terms, whole) && std::ranges::equal(terms, formula.names(), {}, &Term::name)) {
    for (const auto& term : terms) derivation.weights.push_back(std::llround(term.weight));
  }

  derivations_.push_back(std::move(derivation));
  return {true, derivations_.size() - 1};
}

std::optional<std::size_t> Selection::native_of(std::size_t event) const {
  const auto source = sources_.at(event);
  return source.derived || events_[event].stepping ? std::nullopt : std::optional(source.index);
}

bool Selection::uses(Source source, std::string_view native) const {
  if (!source.derived) return natives_[source.index].name == native;
  return std::ranges::any_of(derivations_[source.index].inputs,
                             [&](Source input) { return uses(input, native); });
}

bool Selection::extrapolates(Source source, std::span<const Value> natives) const {
  if (!source.derived) return natives[source.index].extrapolates();
  return std::ranges::any_of(derivations_[source.index].inputs,
                             [&](Source input) { return extrapolates(input, natives); });
}

Value Selection::derive(const Derivation& derivation, std::span<const Value> natives) {
  if (derivation.across) {
    AcrossInstances statistic(*derivation.across);
    for (const auto input : derivation.inputs) statistic.add(value_of(input, natives));
    return statistic.value();
  }
  const Value* least_run = nullptr;
  bool exact = !derivation.weights.empty();
  std::int64_t sum = 0;
  auto kind = EventKind::counter;
  for (std::size_t i = 0; i < derivation.inputs.size(); ++i) {
    const auto& input = value_of(derivation.inputs[i], natives);
    const auto number = input.number();
    // Its times say for how long a core type's events were not running.
    if (!number && input.status() == Status::not_scheduled) return input.covering(input.times());
    if (!number) return Value::missing(input.status());
    operands_[i] = *number;
    if (least_run == nullptr || input.running_share() < least_run->running_share()) least_run = &input;
    kind = std::max(kind, is_statistic(input.kind()) ? EventKind::summary : input.kind());
    std::int64_t product = 0;
    exact = exact && input.is_integer() &&
            !__builtin_mul_overflow(input.integer().value_or(0), derivation.weights[i], &product) &&
            !__builtin_add_overflow(sum, product, &sum);
  }
  const auto value =
      exact ? Value::of_integer(sum, kind)
            : Value::of_real(
                  derivation.formula.evaluate(std::span(operands_).first(derivation.inputs.size())), kind);
  return least_run == nullptr ? value : value.covering(least_run->times());
}

/// Each part counted, unscaled, while the thread was on its core type. Together they should cover the
/// interval.
Value Selection::add_core_types(const Derivation& derivation, std::span<const Value> natives) const {
  auto sum = Value::of_integer(0);
  CounterTimes covered;

  for (const auto source : derivation.inputs) {
    const auto& part = value_of(source, natives);
    const auto times = part.times();
    if (!part.has_number() && (part.status() != Status::not_scheduled || times.enabled == 0)) return part;

    covered = {std::max(covered.enabled, times.enabled), covered.running + times.running};
    sum += part;
  }

  // The parts are switched on and read one after the other, so their times differ a little.
  constexpr double allowance = 0.999;
  const double share =
      covered.enabled == 0 ? 1 : static_cast<double>(covered.running) / static_cast<double>(covered.enabled);
  const bool one_ran_throughout = std::ranges::any_of(derivation.inputs, [&](Source source) {
    const auto& part = value_of(source, natives);
    return part.status() == Status::counted && part.times().enabled > 0;
  });
  if (share >= allowance || one_ran_throughout) return sum.covering({covered.enabled, covered.enabled});
  return (covered.running > 0 ? sum.times_factor(1 / share) : sum).covering(covered);
}

void Selection::evaluate(std::span<const Value> natives, std::span<Value> values) {
  if (natives.size() != natives_.size() || values.size() != events_.size())
    throw InputError("these values are not of this selection of events");
  if (!judged_.empty()) {
    for (std::size_t i = 0; i < judged_.size(); ++i) judged_[i] = natives_[i].stepping.judged(natives[i]);
    natives = judged_;
  }
  for (std::size_t i = 0; i < derivations_.size(); ++i) {
    const auto& derivation = derivations_[i];
    // Counted per CPU, the core types run side by side, and each is scaled on its own.
    const bool take_turns = derivation.across_core_types && !extrapolates({true, i}, natives);
    derived_[i] = take_turns ? add_core_types(derivation, natives) : derive(derivation, natives);
  }
  for (std::size_t i = 0; i < sources_.size(); ++i) values[i] = value_of(sources_[i], natives);
}

std::vector<Value> Selection::evaluate(std::span<const Value> natives) {
  std::vector<Value> values(events_.size());
  evaluate(natives, values);
  return values;
}

}  // namespace catkit
