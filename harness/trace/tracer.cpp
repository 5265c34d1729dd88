#include "catkit/harness/trace/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catkit/base/cpu.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

std::map<std::string, Reading> mean_counts(std::span<const Iteration> iterations,
                                           std::span<const Quantity> quantities, void (*on_step)()) {
  // Of the differences from the first count, so that a constant one has no spread at all.
  struct Sums {
    double first;
    double terms = 0;
    double sum = 0;
    double squares = 0;
  };
  std::map<std::string, Sums> series;
  for (auto iteration : iterations) {
    if (on_step != nullptr) on_step();
    // The harness's loop falls through once a run, which is no part of a slope.
    iteration.back().taken = true;
    auto counts = count_quantities(iteration);
    derive_quantities(quantities, counts);
    for (const auto& [name, count] : counts) {
      auto& sums = series.try_emplace(name, Sums{count}).first->second;
      sums.terms += 1;
      sums.sum += count - sums.first;
      sums.squares += (count - sums.first) * (count - sums.first);
    }
  }
  std::map<std::string, Reading> means;
  const auto n = static_cast<double>(iterations.size());
  for (const auto& [name, sums] : series) {
    if (sums.terms != n) continue;
    const double mean = sums.first + sums.sum / n;
    const double error = std::sqrt(std::max(0.0, sums.squares - sums.sum * sums.sum / n)) / n;
    means[name] = {mean, error, error > 0.0025 * mean ? Status::unstable : Status::counted};
  }
  return means;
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

bool has_own_branch(const Iteration& iteration) {
  return std::any_of(iteration.begin(), iteration.end() - 1,
                     [](const Instruction& each) { return each.conditional || each.indirect; });
}

/// Whether every declared count agrees with room to spare, so that more iterations would change nothing.
bool agrees_clearly(const Trace& trace, const std::map<std::string, double>& declared) {
  return trace.outcome == Trace::Outcome::confirmed &&
         std::ranges::all_of(trace.counts, [&](const auto& entry) {
           const auto count = declared.find(entry.first);
           return count == declared.end() || std::abs(*entry.second.value - count->second) <=
                                                 1e-9 * count->second + 2.5 * entry.second.spread;
         });
}

}  // namespace

Trace judge_trace(const Kernel& kernel, std::span<const Iteration> iterations,
                  std::span<const Quantity> quantities, void (*on_step)()) {
  const auto steady = iterations.subspan(1);
  Trace result{.counts = mean_counts(steady, quantities, on_step)};
  const bool branches = std::ranges::any_of(steady, has_own_branch);
  std::vector<std::string> unchecked;
  bool checked = false;
  for (const auto& [name, declared] : expect_per_iteration(kernel, quantities)) {
    const auto traced = result.counts.find(name);
    if (traced == result.counts.end()) {
      // Misses and cycles are not a trace's to confirm.
      auto traceable = count_quantities({});
      derive_quantities(quantities, traceable);
      if (traceable.contains(name)) unchecked.push_back(name);
      continue;
    }
    const double difference = std::abs(*traced->second.value - declared);
    // A count that varies, as a random branch's does, can only agree on average.
    if (difference <= 1e-9 * declared + 5 * traced->second.spread) {
      checked = true;
    } else if (branches && declared != std::round(declared) &&
               difference * static_cast<double>(steady.size()) < 5) {
      unchecked.push_back(name);  // a path too rare to show in so few iterations
    } else {
      const double executed = (*traced->second.value - find_quantity(quantities, name)->loop) /
                              static_cast<double>(kernel.passes.size());
      result.outcome = Trace::Outcome::contradicted;
      result.reason += fmt::format("{}declares {} = {:.10g}, but executes {:.10g}{}",
                                   result.reason.empty() ? "" : "; ", name, kernel.expect.at(name), executed,
                                   likely_cause(name, steady[0], executed / kernel.expect.at(name)));
    }
  }
  if (result.outcome == Trace::Outcome::contradicted) return result;
  if (!unchecked.empty()) {
    result.reason = "the tracer cannot tell its " + join(unchecked);
  } else if (!checked) {
    result.reason = "it declares no count that a trace can check";
  } else {
    result.outcome = Trace::Outcome::confirmed;
  }
  return result;
}

Trace trace(const Kernel& kernel, Program& program, std::span<const Quantity> quantities, std::size_t budget,
            void (*on_step)()) {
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
    result = judge_trace(kernel, iterations, quantities, on_step);
    const bool varies =
        std::ranges::any_of(result.counts, [](const auto& entry) { return entry.second.spread > 0; });
    const bool clear = agrees_clearly(result, expect_per_iteration(kernel, quantities));
    if ((!varies && !has_own_branch(iterations.back())) || (round > 0 && clear) || round == 2) return result;
    const std::size_t affordable = budget * count / steps.size();
    const std::size_t next =
        round == 0 ? std::max(std::min<std::size_t>(affordable / 5, 241), count) : affordable;
    if (affordable <= count) return result;
    count = next;
  }
}

}  // namespace catkit
