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
#include "catkit/validate/fit/assessment.hpp"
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
  const auto target = make_target(observations, *quantity);
  auto assessment = assess_formula(target, formula);
  const auto& judgement = assessment.judgement;
  if (std::ranges::all_of(judgement.rows,
                          [](const JudgedRow& row) { return row.outcome == Outcome::missing; }) &&
      assessment.flaws.empty()) {
    verdict.reason = "no kernel has both its true count and readings of its events";
    return verdict;
  }
  verdict.error = judgement.error;
  verdict.overhead = judgement.overhead;
  if (judgement.missed > 0) {
    if (!fits.contains(quantity)) fits[quantity] = fit_quantity(observations, *quantity);
    explain_wrong(observations, *quantity, formula, judgement, fits[quantity], verdict);
    std::ranges::move(wrapped_counters(observations, formula.names()), std::back_inserter(verdict.caveats));
    return verdict;
  }
  if (const auto& row = assessment.negative) {
    verdict.ruling = Ruling::wrong;
    verdict.reason = "it goes below zero";
    verdict.kernels = {{target.kernel(*row).name, row->measured, not_known}};
    return verdict;
  }
  verdict.bits = assessment.bits;
  std::ranges::move(assessment.gaps, std::back_inserter(assessment.flaws));
  verdict.ruling = assessment.flaws.empty() ? Ruling::pass : Ruling::inconclusive;
  verdict.reason = assessment.flaws.empty()
                       ? fmt::format("within tolerance on all {} kernels; {} of evidence", judgement.agreed,
                                     evidence_text(verdict.bits))
                       : join(assessment.flaws, "; ");
  if (const auto edges = kernels_where(observations, judgement, {Outcome::misses}, false); !edges.empty())
    verdict.caveats.push_back("it misses kernels on which vendors disagree: " + first_few(edges));
  std::ranges::move(assessment.caveats, std::back_inserter(verdict.caveats));
  return verdict;
}

}  // namespace catkit
