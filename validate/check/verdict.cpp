#include "catkit/validate/check/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/harness/formats/papi_formula.hpp"
#include "catkit/validate/check/cause.hpp"
#include "catkit/validate/fit/confounding.hpp"
#include "catkit/validate/observations/judgement.hpp"

namespace catkit {
namespace {

/// The observed event that a term stands for, by name or else by encoding. Null if there is none.
const ObservedEvent* observed_event(const Observations& observations, const PmuView& pmu,
                                    const std::string& term) {
  const auto encoding = Encoding::parse(pmu.identity(term));
  const auto* named = find_event(observations, term);
  if (const auto prefix = term.find("::"); named == nullptr && prefix != std::string::npos &&
                                           equal_ignoring_case(term.substr(0, prefix), pmu.name())) {
    named = find_event(observations, term.substr(prefix + 2));
  }
  // A GPU's metric has several spellings, and its identity is the one that recordings use.
  if (named == nullptr && !pmu.block().component.empty())
    named = find_event(observations, pmu.identity(term));
  // A namesake with another encoding is not the event that this table would count.
  const auto plain = [&](const ObservedEvent& event) {
    return Encoding::parse(event.encoding.empty() ? event.name : event.encoding,
                           observations.machine.core_type);
  };
  const bool encoded = pmu.block().encodings.contains(term);
  if (named != nullptr && (!encoded || named->encoding.empty() ||
                           (encoding ? plain(*named).value_or(*encoding) == encoding
                                     : same_encoding(named->encoding, pmu.identity(term)))))
    return named;
  for (const auto& event : observations.events) {
    if (encoding ? plain(event) == encoding
                 : equal_ignoring_case(event.generic, encoded ? pmu.identity(term) : term)) {
      return &event;
    }
  }
  return nullptr;
}

std::string absent_events(const Observations& observations, const PmuView& pmu, const Formula& formula) {
  std::vector<std::string> absent;
  for (const auto& term : formula.names()) {
    if (observed_event(observations, pmu, term) != nullptr) continue;
    const auto tried = std::ranges::find_if(
        observations.uncounted, [&](auto& event) { return equal_ignoring_case(event.name, term); });
    absent.push_back(
        tried == observations.uncounted.end() ? term : fmt::format("{} ({})", term, name_of(tried->status)));
  }
  return absent.empty() ? "" : "there are no readings of " + first_few(absent);
}

Formula over_observed_events(const Observations& observations, const PmuView& pmu, const Formula& formula) {
  std::vector<Formula> events;
  for (const auto& term : formula.names())
    events.push_back(single_term(observed_event(observations, pmu, term)->name));
  return substituted(formula, events);
}

std::vector<ExposingKernel> exposing_kernels(const Observations& observations, const Judgement& judgement) {
  auto rows = judgement.rows;
  std::erase_if(rows, [](const JudgedRow& row) { return !row.core || row.outcome != Outcome::misses; });
  std::ranges::stable_sort(rows, std::greater{},
                           [](auto& row) { return std::abs(row.measured - row.expected) / row.allowed; });
  std::set<std::string> families;
  std::vector<ExposingKernel> kernels;
  std::vector<ExposingKernel> rest;
  for (const auto& row : rows) {
    const auto& kernel = observations.kernels[row.row];
    (families.insert(kernel.family).second ? kernels : rest)
        .push_back({kernel.name, row.measured, row.expected});
  }
  std::ranges::move(rest, std::back_inserter(kernels));
  return kernels;
}

void explain_wrong(const Observations& observations, const ObservedQuantity& quantity, const Formula& formula,
                   const Judgement& judgement, const Fit& fit, PresetVerdict& verdict) {
  verdict.ruling = Ruling::wrong;
  verdict.reason =
      fmt::format("it misses {} of {} kernels", judgement.missed, judgement.missed + judgement.agreed);
  verdict.kernels = exposing_kernels(observations, judgement);
  const bool fits =
      !fit.terms.empty() && judge(observations, quantity, Formula::sum(fit.terms)).missed < judgement.missed;
  verdict.cause =
      likely_cause(observations, quantity, formula, judgement, fits ? fit.terms : std::vector<Term>{});
  if (fit.verdict == Verdict::verified) {
    verdict.right = fit.terms;
  } else if (fits) {
    verdict.caveats.push_back(fmt::format("the nearest formula is {}, but it is {}: {}",
                                          Formula::sum(fit.terms).text(), name_of(fit.verdict), fit.reason));
  } else {
    verdict.caveats.push_back("the fit finds no better formula over the measured events: " + fit.reason);
  }
}

/// Why a formula that missed no kernel still has not passed; empty if it has.
std::string doubt_about(const Observations& observations, const ObservedQuantity& quantity,
                        const Formula& formula, const Judgement& judgement) {
  constexpr std::array<std::pair<Outcome, const char*>, 3> doubts{{{Outcome::scaled, "was multiplexed"},
                                                                   {Outcome::unstable, "was unstable"},
                                                                   {Outcome::missing, "has no reading"}}};
  for (const auto& [outcome, what] : doubts) {
    const auto kernels = kernels_where(observations, judgement, {outcome});
    if (!kernels.empty()) return fmt::format("a counter {} on {}", what, first_few(kernels));
  }
  if (!judgement.holds()) return "no kernel expects more than the noise floor";
  for (const auto& name : formula.names()) {
    if (only_keeps_time(*find_event(observations, name), quantity))
      return name + " is a clock, which keeps step with the work only while the core's speed holds";
  }
  if (const auto terms = formula.terms(); terms && recounted(observations, quantity, *terms).missed)
    return fmt::format("it was {}", Recounted::miss);
  if (auto few = too_few_kernels(observations, formula, judgement); !few.empty()) return few;
  if (auto faint = low_signal(observations, quantity, judgement); !faint.empty()) return faint;
  if (!quantity.untested.empty())
    return "it is right so far, but its meaning needs kernels that did not run: " +
           first_few(quantity.untested);
  return "";
}

void add_limits(const Observations& observations, const ObservedQuantity& quantity, const Formula& formula,
                const Judgement& judgement, PresetVerdict& verdict) {
  if (const auto edges = kernels_where(observations, judgement, {Outcome::misses}, false); !edges.empty())
    verdict.caveats.push_back("it misses kernels on which vendors disagree: " + first_few(edges));
  std::ranges::move(untested_term_caveats(observations, formula, judgement),
                    std::back_inserter(verdict.caveats));
  if (observations.source == Origin::imported && !quantity.tested_by.empty()) {
    if (const auto silent = never_fired(observations, quantity, formula); !silent.empty())
      verdict.caveats.push_back("the kernels may not span its meaning, as these never fired: " +
                                first_few(silent));
  }
  const auto terms = formula.terms();
  if (!terms) return;
  if (const auto confounded = confounded_terms(observations, *terms, judgement); !confounded.empty())
    verdict.caveats.push_back("other weights would fit too, as these move in step: " + first_few(confounded));
  if (recounted(observations, quantity, *terms).together == false)
    verdict.caveats.emplace_back(Recounted::apart);
}

}  // namespace

std::string unmet_condition(const Observations& observations, const Preset& preset) {
  const auto here = conditions_of(observations);
  for (const auto& [name, value] : preset.conditions) {
    const auto found = here.find(name);
    // A CSV table says nothing of its machine.
    if (found == here.end() ? observations.source == Origin::imported : found->second == value) continue;
    return fmt::format("it holds only where {} is {}, and here {}", name, value,
                       found == here.end() ? "there was none" : "that was " + found->second);
  }
  return "";
}

PresetVerdict judge_preset(const Observations& observations, const PmuView& pmu, const Preset& preset,
                           FitCache& fits, const Preset* ahead) {
  PresetVerdict verdict{pmu.name(),      preset.name,        preset.where, preset.formula.text(),
                        preset.evidence, observations.source};
  const auto* quantity = find_quantity(observations, preset.name);
  verdict.reason = unmet_condition(observations, preset);
  if (verdict.reason.empty() && ahead != nullptr)
    verdict.reason = fmt::format("the entry on line {} holds here, and comes first", ahead->where.line);
  if (verdict.reason.empty()) verdict.reason = absent_events(observations, pmu, preset.formula);
  if (verdict.reason.empty() && quantity == nullptr) verdict.reason = "no kernel declares its true count";
  if (quantity == nullptr || !verdict.reason.empty()) return verdict;

  const auto formula = over_observed_events(observations, pmu, preset.formula);
  const auto judgement = judge(observations, *quantity, formula);
  if (std::ranges::all_of(judgement.rows,
                          [](const JudgedRow& row) { return row.outcome == Outcome::missing; })) {
    verdict.reason = "no kernel has both its true count and readings of its events";
    return verdict;
  }
  verdict.error = judgement.error;
  if (judgement.missed > 0) {
    if (!fits.contains(quantity)) fits[quantity] = fit_quantity(observations, *quantity);
    explain_wrong(observations, *quantity, formula, judgement, fits[quantity], verdict);
    return verdict;
  }
  verdict.reason = doubt_about(observations, *quantity, formula, judgement);
  verdict.ruling = verdict.reason.empty() ? Ruling::pass : Ruling::inconclusive;
  if (verdict.reason.empty())
    verdict.reason = fmt::format("within tolerance on all {} kernels", judgement.agreed);
  add_limits(observations, *quantity, formula, judgement, verdict);
  return verdict;
}

}  // namespace catkit
