#include "catkit/harness/trace/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "catkit/base/cpu.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/trace/replica.hpp"
#include "catkit/harness/trace/series.hpp"

namespace catkit {
namespace {

// A mean is as good as exact within this share, so that 0.333 can be declared for a third.
constexpr double exact_share = 0.0025;

std::map<std::string, Average> average_counts(std::span<const Iteration> iterations,
                                              std::span<const Quantity> quantities, void (*on_step)()) {
  std::map<std::string, Series> series;
  for (auto iteration : iterations) {
    if (on_step != nullptr) on_step();
    // The harness's loop falls through once a run, which is no part of a slope.
    iteration.back().taken = true;
    auto counts = count_quantities(iteration);
    derive_quantities(quantities, counts);
    for (const auto& [name, count] : counts) series[name].add(count);
  }
  std::map<std::string, Average> averages;
  for (const auto& [name, counts] : series) {
    if (counts.size() == iterations.size()) averages[name] = counts.average();
  }
  return averages;
}

/// What usually lies behind a wrong count of operations.
std::string likely_cause(const std::string& quantity, const Iteration& iteration, double ratio) {
  const auto fused = [](const Instruction& each) { return each.operation == Operation::fma; };
  if (quantity.ends_with("_ops") && ratio == 2 && std::ranges::any_of(iteration, fused))
    return " (a fused multiply-add is two)";
  const bool on_x87 =
      quantity == "fp32_ops" && ratio < 1 && std::ranges::any_of(iteration, &Instruction::x87);
  return on_x87 ? " (x87 arithmetic counts as fp64_ops)" : "";
}

/// Whether a later iteration could count otherwise: by a choice of its own, or by a mask that it changes.
bool can_vary(const Iteration& iteration) {
  const auto chooses = [](const Instruction& each) {
    return each.conditional || each.indirect || each.role == Role::function_return || each.repeats ||
           each.sets_loop_count;
  };
  constexpr int in_the_loop_itself = 2;
  return std::ranges::count_if(iteration, chooses) > in_the_loop_itself ||
         (std::ranges::any_of(iteration, &Instruction::sets_mask) &&
          std::ranges::any_of(iteration, &Instruction::masked));
}

/// A chain of jumps is new code on each call, too much to copy. But the harness built it, with equal pieces.
bool only_calls_its_chain(const Kernel& kernel) {
  const auto is_call = [](const Code& pass) { return trim(pass.text) == "call r14"; };
  return kernel.memory.fill == MemorySpec::Fill::jumps && kernel.setup.text.empty() &&
         std::ranges::all_of(kernel.passes, is_call);
}

/// Five standard errors. A path that was taken only a few times understates its own error.
double by_chance(const Average& traced, double iterations) {
  return 5 * traced.error + 10 * (traced.most - traced.least) / iterations;
}

/// The quantities that count otherwise in runs of full length than in the `stepped` iterations.
std::set<std::string> differing_at_full_length(Program& program,
                                               const std::map<std::string, Average>& averages,
                                               std::span<const Quantity> quantities, std::uint64_t stepped,
                                               std::uint64_t longest_run, void (*on_step)()) {
  // Whole periods have an exact mean.
  std::uint64_t period = 1;
  for (const auto& entry : averages) period = std::min(std::lcm(period, entry.second.period), stepped);
  const auto length = (std::max(longest_run, stepped) + period - 1) / period * period;
  auto means = mean_counts(program, length, on_step);
  derive_quantities(quantities, means);
  std::set<std::string> differing;
  for (const auto& [name, traced] : averages) {
    const double allowed =
        traced.error > 0 ? by_chance(traced, static_cast<double>(stepped)) : 1e-9 * traced.mean;
    if (!means.contains(name) || std::abs(means[name] - traced.mean) > allowed) differing.insert(name);
  }
  return differing;
}

/// What the traced iterations are worth as evidence.
struct Sample {
  double iterations;
  bool can_vary;
  std::set<std::string> differing;  ///< quantities that count otherwise in runs of full length
};

/// `declared` is per iteration, and so includes the loop's own count.
Trace::Outcome compare_count(const Average& traced, double declared, const Quantity& quantity,
                             const Sample& sample) {
  using enum Trace::Outcome;
  if (declared == quantity.loop && traced.most > declared) return contradicted;
  if (sample.differing.contains(quantity.name)) return unconfirmed;
  const double difference = std::abs(traced.mean - declared);
  const double swing = traced.most - traced.least;
  if (swing == 0) {
    if (difference <= 1e-9 * declared) return confirmed;
    const bool too_rare_to_show =
        sample.can_vary && declared != std::round(declared) && difference * sample.iterations < 5;
    return too_rare_to_show ? unconfirmed : contradicted;
  }
  const double own = declared - quantity.loop;
  if (traced.error == 0) return difference <= exact_share * own ? confirmed : contradicted;
  if (difference + 3 * traced.error <= quantity.tolerance.relative * own) return confirmed;
  return difference > std::max(by_chance(traced, sample.iterations), exact_share * own) ? contradicted
                                                                                        : unconfirmed;
}

std::string mismatch_text(const Kernel& kernel, const Quantity& quantity, const Average& traced,
                          const Iteration& iteration) {
  const auto passes = static_cast<double>(kernel.passes.size());
  const double declared = kernel.expect.at(quantity.name);
  const double executed = (traced.mean - quantity.loop) / passes;
  return fmt::format("declares {} = {:.10g}, but executes {}{}", quantity.name, declared,
                     traced.error == 0 ? fmt::format("{:.10g}", executed)
                                       : fmt::format("{:.4g} +- {:.2g}", executed, traced.error / passes),
                     likely_cause(quantity.name, iteration, executed / declared));
}

Trace judge_averages(const Kernel& kernel, const std::map<std::string, Average>& averages,
                     const Sample& sample, const Iteration& example, std::span<const Quantity> quantities) {
  Trace result;
  for (const auto& [name, average] : averages) {
    const bool settled = !sample.differing.contains(name) && average.error <= exact_share * average.mean;
    result.counts[name] = {average.mean, average.error, settled ? Status::counted : Status::unstable};
  }
  std::vector<std::string> mismatches;
  std::vector<std::string> unchecked;
  bool checked = false;
  for (const auto& [name, declared] : expect_per_iteration(kernel, quantities)) {
    const auto traced = averages.find(name);
    if (traced == averages.end()) {
      // Misses and cycles are not a trace's to confirm.
      auto traceable = count_quantities({});
      derive_quantities(quantities, traceable);
      if (traceable.contains(name)) unchecked.push_back(name);
      continue;
    }
    const auto& quantity = *find_quantity(quantities, name);
    const auto outcome = compare_count(traced->second, declared, quantity, sample);
    checked = true;
    if (outcome == Trace::Outcome::unconfirmed) unchecked.push_back(name);
    if (outcome == Trace::Outcome::contradicted)
      mismatches.push_back(mismatch_text(kernel, quantity, traced->second, example));
  }
  if (!mismatches.empty()) {
    result.outcome = Trace::Outcome::contradicted;
    result.reason = join(mismatches, "; ");
  } else if (std::ranges::any_of(unchecked,
                                 [&](const auto& name) { return sample.differing.contains(name); })) {
    result.reason = "it takes a path too rare for the tracer's budget; raise --trace-steps";
  } else if (!unchecked.empty()) {
    const bool too_wide =
        std::ranges::all_of(unchecked, [&](const auto& name) { return averages.contains(name); });
    result.needs_more_steps = too_wide;
    result.reason = "the tracer cannot tell its " + join(unchecked) +
                    (too_wide ? " closely enough; raise --trace-steps" : "");
  } else if (!checked) {
    result.reason = "it declares no count that a trace can check";
  } else {
    result.outcome = Trace::Outcome::confirmed;
  }
  return result;
}

Sample sample_of(std::span<const Iteration> steady) {
  return {static_cast<double>(steady.size()), std::ranges::any_of(steady, can_vary)};
}

}  // namespace

Trace judge_trace(const Kernel& kernel, std::span<const Iteration> iterations,
                  std::span<const Quantity> quantities) {
  const auto steady = iterations.subspan(1);
  return judge_averages(kernel, average_counts(steady, quantities, nullptr), sample_of(steady), steady[0],
                        quantities);
}

Trace trace(const Kernel& kernel, Program& program, std::span<const Quantity> quantities, std::size_t budget,
            std::uint64_t longest_run, void (*on_step)()) try {
  if (host_arch != "x86_64") return {.reason = "the tracer steps x86 only"};
  Trace result{.reason =
                   fmt::format("two iterations take more than the tracer's budget of {} steps", budget)};
  const auto declared = kernel.expect.find("instructions");
  if (declared != kernel.expect.end() &&
      2 * declared->second * static_cast<double>(kernel.passes.size()) > static_cast<double>(budget) &&
      program.loop().size() > budget / 2) {
    return result;  // long straight code: stepping would only use up the budget
  }
  // Four iterations settle counts that never vary. Others get a fifth of the budget, and all of it if any
  // doubt remains.
  std::size_t count = 4;
  for (int round = 0;; ++round) {
    const auto steps = step_through(program, count, budget, on_step);
    const bool spent = steps.size() > budget;
    const auto iterations = decode_steps(steps, program.loop());
    const bool finished =
        !steps.empty() && steps.back().address == program.loop().data() + program.loop().size();
    if (!finished && !spent)
      return {.reason = "single-stepping stopped early, as under a debugger or an emulator"};
    if (iterations.size() > count || (finished && iterations.size() < count)) {
      return {Trace::Outcome::contradicted, "changes r15, which counts the harness's loop"};
    }
    if (iterations.size() < 2) return result;
    const auto steady = std::span(iterations).subspan(1);
    const auto averages = average_counts(steady, quantities, on_step);
    auto sample = sample_of(steady);
    if (sample.can_vary && !only_calls_its_chain(kernel))
      sample.differing =
          differing_at_full_length(program, averages, quantities, steady.size(), longest_run, on_step);
    result = judge_averages(kernel, averages, sample, steady[0], quantities);
    const bool varies =
        std::ranges::any_of(result.counts, [](const auto& entry) { return entry.second.spread > 0; });
    const bool settled =
        sample.differing.empty() &&
        (varies ? round > 0 && result.outcome == Trace::Outcome::confirmed : !result.needs_more_steps);
    if (settled || round == 2) return result;
    const std::size_t affordable = budget * count / steps.size();
    const std::size_t next =
        round == 0 ? std::max(std::min<std::size_t>(affordable / 5, 241), count) : affordable;
    if (affordable <= count) return result;
    count = next;
  }
} catch (const Unavailable& error) {
  return {.reason = error.what()};
}

}  // namespace catkit
