#include "catkit/harness/trace/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catkit/base/cpu.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/trace/series.hpp"
#include "catkit/harness/trace/tripwire.hpp"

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

/// Whether a later iteration could count otherwise: by a branch of its own, or by a mask that it changes.
bool can_vary(const Iteration& iteration) {
  const auto chooses = [](const Instruction& each) { return each.conditional || each.indirect; };
  return std::any_of(iteration.begin(), iteration.end() - 1, chooses) ||
         (std::ranges::any_of(iteration, &Instruction::sets_mask) &&
          std::ranges::any_of(iteration, &Instruction::masked));
}

/// What the traced iterations are worth as evidence.
struct Sample {
  double iterations;
  bool can_vary;
  bool misses_a_path;
};

/// `declared` is per iteration, and so includes the loop's own count.
Trace::Outcome compare_count(const Average& traced, double declared, const Quantity& quantity,
                             const Sample& sample) {
  using enum Trace::Outcome;
  if (declared == quantity.loop && traced.most > declared) return contradicted;
  if (sample.misses_a_path) return unconfirmed;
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
  // A path that was taken only a few times understates its own error.
  const double by_chance = 5 * traced.error + 10 * swing / sample.iterations;
  return difference > std::max(by_chance, exact_share * own) ? contradicted : unconfirmed;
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

}  // namespace

Trace judge_trace(const Kernel& kernel, std::span<const Iteration> iterations,
                  std::span<const Quantity> quantities, void (*on_step)(), bool misses_a_path) {
  const auto steady = iterations.subspan(1);
  const auto averages = average_counts(steady, quantities, on_step);
  const Sample sample{static_cast<double>(steady.size()), std::ranges::any_of(steady, can_vary),
                      misses_a_path};
  Trace result;
  for (const auto& [name, average] : averages) {
    const bool settled = !misses_a_path && average.error <= exact_share * average.mean;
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
      mismatches.push_back(mismatch_text(kernel, quantity, traced->second, steady[0]));
  }
  if (!mismatches.empty()) {
    result.outcome = Trace::Outcome::contradicted;
    result.reason = join(mismatches, "; ");
  } else if (misses_a_path) {
    result.reason = "it takes a path too rare for the tracer's budget; raise --trace-steps";
  } else if (!unchecked.empty()) {
    const bool by_chance =
        std::ranges::all_of(unchecked, [&](const auto& name) { return averages.contains(name); });
    result.reason = "the tracer cannot tell its " + join(unchecked) +
                    (by_chance ? " closely enough; raise --trace-steps" : "");
  } else if (!checked) {
    result.reason = "it declares no count that a trace can check";
  } else {
    result.outcome = Trace::Outcome::confirmed;
  }
  return result;
}

Trace trace(const Kernel& kernel, Program& program, std::span<const Quantity> quantities, std::size_t budget,
            std::uint64_t longest_run, void (*on_step)()) {
  if (host_arch != "x86_64") return {.reason = "the tracer steps x86 only"};
  Trace result{.reason =
                   fmt::format("two iterations take more than the tracer's budget of {} steps", budget)};
  const auto declared = kernel.expect.find("instructions");
  if (declared != kernel.expect.end() &&
      2 * declared->second * static_cast<double>(kernel.passes.size()) > static_cast<double>(budget) &&
      program.loop().size() > budget / 2) {
    return result;  // long straight code: stepping would only use up the budget
  }
  // Four iterations settle straight code. A branch can hide a rare path, so it gets a fifth of the budget,
  // and all of it if any doubt remains.
  std::size_t count = 4;
  for (int round = 0;; ++round) {
    const auto steps = step_through(program, count, budget, on_step);
    const bool spent = steps.size() > budget;
    std::vector<Iteration> iterations;
    try {
      iterations = decode_steps(steps, program.loop());
    } catch (const Unavailable& error) {
      return {.reason = error.what()};
    }
    const bool finished =
        !steps.empty() && steps.back().address == program.loop().data() + program.loop().size();
    if (!finished && !spent)
      return {.reason = "single-stepping stopped early, as under a debugger or an emulator"};
    if (iterations.size() > count || (finished && iterations.size() < count)) {
      return {Trace::Outcome::contradicted, "changes r15, which counts the harness's loop"};
    }
    if (iterations.size() < 2) return result;
    const bool misses_a_path = reaches_any(program, untaken_paths(steps, program.loop()), longest_run);
    result = judge_trace(kernel, iterations, quantities, on_step, misses_a_path);
    const bool varies =
        std::ranges::any_of(result.counts, [](const auto& entry) { return entry.second.spread > 0; });
    const bool settled = round == 0 ? !varies && std::ranges::none_of(iterations, can_vary)
                                    : result.outcome == Trace::Outcome::confirmed;
    if (settled || round == 2) return result;
    const std::size_t affordable = budget * count / steps.size();
    const std::size_t next =
        round == 0 ? std::max(std::min<std::size_t>(affordable / 5, 241), count) : affordable;
    if (affordable <= count) return result;
    count = next;
  }
}

}  // namespace catkit
