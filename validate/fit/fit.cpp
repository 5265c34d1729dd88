#include "catkit/validate/fit/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/validate/fit/choice.hpp"

namespace catkit {
namespace {

/// With fewer distinct kernels than this, a miss cannot be told from a fault of the kernel.
constexpr std::size_t enough_kernels = 8;

/// What the core rows can show, whatever the formula.
struct Coverage {
  std::size_t rows = 0;
  std::size_t kernels = 0;   ///< distinct ones
  std::size_t controls = 0;  ///< distinct ones that expect nothing above the noise floor
  std::size_t families = 0;
  bool expects_any = false;
};

Coverage coverage_of(const Observations& observations, const ObservedQuantity& quantity) {
  Coverage coverage;
  std::vector<bool> seen(observations.kernels.size());
  std::set<std::string_view> families;
  for (std::size_t row = 0; row < observations.kernels.size(); ++row) {
    const auto& kernel = observations.kernels[row];
    if (std::isnan(quantity.expected[row]) || edge_of(kernel.edges, quantity) != nullptr) continue;
    ++coverage.rows;
    if (seen[kernel.original]) continue;
    seen[kernel.original] = true;
    ++coverage.kernels;
    if (families.size() < enough_kernels) families.insert(kernel.family);
    if (quantity.expected[row] <= allowance(observations, quantity, row)) ++coverage.controls;
    coverage.expects_any |= quantity.expected[row] > 0;
  }
  coverage.families = families.size();
  return coverage;
}

/// Whether the rows that a formula misses could be a few wild ones, or a slight excess, and not the sign that
/// it counts something else.
bool misses_are_tolerable(const Observations& observations, const JudgedFormula& formula) {
  const auto& judgement = formula.judgement;
  // Free weights can bring almost any events near the target, so they get less leeway.
  const double slight = formula.doubt == Candidate::Doubt::none || formula.terms.size() == 1 ? 0.1 : 0;
  const double wild_share = slight > 0 ? 0.15 : 0.05;
  constexpr double wild_share_of_counting = 0.35;
  std::vector<int> repeats(observations.kernels.size());
  for (const auto& row : judgement.rows) ++repeats[observations.kernels[row.row].original];
  struct Family {
    int rows = 0;
    int misses = 0;
    bool gross = false;
  };
  std::map<std::string_view, Family> families;
  double kernels = 0;
  double counting = 0;
  double wild = 0;
  for (const auto& row : judgement.rows) {
    if (!row.core || row.outcome == Outcome::missing) continue;
    const auto& kernel = observations.kernels[row.row];
    const double share = 1.0 / repeats[kernel.original];
    auto& family = families[kernel.family];
    ++family.rows;
    kernels += share;
    if (row.exercised()) counting += share;
    if (row.outcome != Outcome::misses) continue;
    if (std::abs(row.measured - row.expected) > row.allowed + slight * row.expected) wild += share;
    ++family.misses;
    family.gross |= row.exercised() && (row.measured < row.expected / 20 || row.measured > row.expected * 20);
  }
  // A whole family that reads nothing, or many times too much, is not noise.
  const auto refutes = [](const auto& entry) {
    return entry.second.gross && entry.second.rows > 1 && entry.second.misses == entry.second.rows;
  };
  return wild <= wild_share * kernels && wild <= wild_share_of_counting * counting &&
         std::ranges::none_of(families, refutes);
}

/// One caveat for each kind of edge kernel that the formula gets wrong.
std::vector<std::string> edge_caveats(const Observations& observations, const Quantity& quantity,
                                      const Judgement& judgement) {
  struct Misses {
    bool over = false;
    bool under = false;
    bool reads = false;
    bool expects = false;
  };
  std::map<std::string, Misses> edges;
  for (const auto& row : judgement.rows) {
    if (row.core || row.outcome != Outcome::misses) continue;
    auto& misses = edges[*edge_of(observations.kernels[row.row].edges, quantity)];
    (row.measured > row.expected ? misses.over : misses.under) = true;
    misses.reads |= std::abs(row.measured) > row.allowed;
    misses.expects |= row.exercised();
  }
  std::vector<std::string> caveats;
  for (const auto& [edge, misses] : edges) {
    const auto* verb = !misses.expects ? "also counts"
                       : !misses.reads ? "misses"
                       : !misses.under ? "overcounts"
                       : !misses.over  ? "undercounts"
                                       : "miscounts";
    caveats.push_back(fmt::format("{} {}", verb, edge));
  }
  return caveats;
}

/// Why there is no formula: the nearest one, and which events were and were not tried.
void refuse(Fit& fit, const Observations& observations, const ObservedQuantity& quantity,
            const Choice& choice, const Coverage& coverage) {
  const auto& events = choice.events;
  auto untried = events.unusable;
  for (const auto& event : observations.uncounted) untried.push_back(event.name);
  const auto tried = events.candidates.size() + events.silent.size();
  fit.verdict = Verdict::undetermined;
  if (tried == 0) {
    fit.reason = "no event gave steady readings on its kernels";
  } else if (std::ranges::count(untried, quantity.generic) > 0) {
    fit.reason = fmt::format("its usual event, {}, gave no readings", quantity.generic);
  } else if (choice.spanned || (coverage.kernels < enough_kernels && !events.candidates.empty())) {
    fit.reason = fmt::format("no simple formula fits, and {} cannot show more",
                             count_of(coverage.kernels, "distinct kernel"));
  } else if (!observations.search_finished) {
    fit.reason = fmt::format("no formula over the {} found, but the search of raw codes did not finish",
                             count_of(tried, "event"));
  } else {
    fit.verdict = Verdict::not_expressible;
    fit.reason = fmt::format("no formula over the {} tried ({} silent)", count_of(tried, "event"),
                             events.silent.size());
  }
  if (!untried.empty()) fit.reason += fmt::format("; could not try {}", first_few(untried));
  if (events.clocks > 0) fit.reason += fmt::format("; {} left out", count_of(events.clocks, "clock"));
  fit.untried = std::move(untried);
  if (!choice.best || choice.best->doubt == Candidate::Doubt::chance) return;
  const auto& judgement = choice.best->judgement;
  const auto missed = kernels_where(observations, judgement, {Outcome::misses});
  const bool near = judgement.exercised > judgement.missed;
  if (missed.empty() || !(near || judgement.error.value_or(1) < 0.1)) return;
  fit.caveats.push_back(fmt::format("the nearest formula, {}, is wrong on {}",
                                    Formula::sum(choice.best->terms).text(), first_few(missed)));
}

/// Fills in a formula that fits most rows, and says what keeps it from being verified.
void adopt(Fit& fit, const Observations& observations, const ObservedQuantity& quantity,
           const JudgedFormula& best) {
  const auto& judgement = best.judgement;
  fit.terms = best.terms;
  fit.kernels = static_cast<int>(judgement.agreed + judgement.missed);
  fit.outliers = kernels_where(observations, judgement,
                               {Outcome::misses, Outcome::unstable, Outcome::scaled, Outcome::missing});
  fit.caveats = edge_caveats(observations, quantity, judgement);
  for (const auto& row : judgement.rows) {
    if (!row.core || row.outcome != Outcome::agrees || !row.exercised()) continue;
    fit.error = std::max(fit.error.value_or(0), std::abs(row.measured - row.expected) / row.expected);
  }

  std::vector<std::string> reasons;
  if (judgement.missed > 0) {
    reasons.push_back(fmt::format("outside the tolerance on {}",
                                  first_few(kernels_where(observations, judgement, {Outcome::misses}))));
    if (judgement.error > fit.error)
      reasons.back() += fmt::format(", by up to {:.3g}%", *judgement.error * 100);
  }
  if (judgement.unsettled > 0) {
    const auto unsettled =
        kernels_where(observations, judgement, {Outcome::unstable, Outcome::scaled, Outcome::missing});
    reasons.push_back("no steady reading on " + first_few(unsettled));
  }
  if (best.doubt == Candidate::Doubt::odd_weight) reasons.emplace_back("a weight is no simple fraction");
  fit.verdict = reasons.empty() ? Verdict::verified : Verdict::approximate;
  if (best.doubt > Candidate::Doubt::odd_weight) {
    reasons.insert(reasons.begin(),
                   best.doubt == Candidate::Doubt::patch
                       ? "a term rests on too few kernels"
                       : "too few distinct kernels to prove " + count_of(best.terms.size(), "term"));
    fit.verdict = Verdict::undetermined;
  }
  if (auto faint = low_signal(observations, quantity, judgement); !faint.empty()) {
    reasons.push_back(std::move(faint));
    fit.verdict = Verdict::undetermined;
  }
  if (judgement.unsettled > judgement.agreed) fit.verdict = Verdict::undetermined;
  fit.reason = join(reasons, "; ");
}

/// A quantity is not "not expressible" merely because controls read what it cost to measure them.
void allow_for_overhead(Fit& fit, const Observations& observations, const ObservedQuantity& quantity) {
  const auto overhead = possible_overhead(observations, quantity);
  if (!overhead) return;
  auto lenient = quantity;
  lenient.absolute = overhead;
  const auto found = fit_quantity(observations, lenient);
  if (found.verdict == Verdict::verified &&
      misses_by_overhead(judge(observations, quantity, Formula::sum(found.terms)), *overhead))
    fit = {.quantity = fit.quantity,
           .preset = fit.preset,
           .terms = found.terms,
           .reason = overhead_advice(*overhead)};
}

/// A formula is fitted from events that were counted apart. Counting them together is the last word.
void apply_recounts(Fit& fit, const Observations& observations, const ObservedQuantity& quantity) {
  const auto recount = recounted(observations, quantity, fit.terms);
  fit.together = recount.together;
  if (fit.together == false) fit.caveats.emplace_back(Recounted::apart);
  if (!recount.missed || fit.verdict != Verdict::verified) return;
  fit.verdict = Verdict::approximate;
  fit.reason = Recounted::miss;
}

/// What part of the quantity's meaning went untested, if any.
std::string gap_in(const Observations& observations, const ObservedQuantity& quantity,
                   const Coverage& coverage, const Fit& fit) {
  if (!quantity.untested.empty())
    return "its meaning needs kernels that did not run: " + first_few(quantity.untested);
  // A table cannot say which kernels it lacks. But where the meaning has many parts, silent events beside a
  // few families with no controls suggest that some parts never ran.
  const bool narrow =
      !quantity.tested_by.empty() && coverage.families < enough_kernels && coverage.controls < 3;
  if (observations.source != Origin::imported || !narrow || fit.undetermined.empty()) return "";
  return fmt::format("{} families of kernels may not span its meaning, as some events never fired",
                     coverage.families);
}

/// Stray counts, with huge weights, can match the few kernels on which they happen to be steady.
bool fits_only_noise(const JudgedFormula& formula) {
  constexpr double most_lanes = 64;
  return formula.judgement.unsettled > formula.judgement.agreed &&
         std::ranges::any_of(formula.terms,
                             [](const Term& term) { return std::abs(term.weight) > most_lanes; });
}

/// Among the codes that were not tried there may be the right one, which the formula only resembles.
std::string gap_in_search(const Observations& observations, const ObservedQuantity& quantity,
                          const Fit& fit) {
  if (observations.search_finished || fit.terms.empty()) return "";
  const bool is_generic = fit.terms.size() == 1 && !quantity.generic.empty() &&
                          find_event(observations, fit.terms[0].name)->generic == quantity.generic;
  return is_generic ? "" : "the search of raw codes did not finish; raise --raw-seconds";
}

/// If the formula has few faults, each of them decides its verdict.
void note_deciding_readings(Fit& fit, const Observations& observations, const JudgedFormula& formula) {
  const auto& judgement = formula.judgement;
  if (judgement.missed + judgement.unsettled > formula.terms.size() * a_few_of(judgement.rows.size())) return;
  for (const auto& kernel :
       kernels_where(observations, judgement, {Outcome::misses, Outcome::unstable, Outcome::missing})) {
    for (const auto& term : formula.terms) fit.deciding.emplace(kernel, term.name);
  }
}

/// The shipped formula stays unless a kernel refutes it, since the vendor knows cases that no kernel reaches.
/// What the search found becomes an alternative.
void prefer_shipped(Fit& fit, const Observations& observations, const ObservedQuantity& quantity,
                    Choice& choice) {
  if (!quantity.shipped) return;
  const auto& terms = quantity.shipped->terms;
  const JudgedFormula shipped{terms, judge(observations, quantity, Formula::sum(terms))};
  if (!shipped.judgement.absent.empty()) return;
  fit.shipped = {.formula = *quantity.shipped};
  if (shipped.judgement.missed > 0) {
    fit.shipped->outcome = ShippedVerdict::Outcome::refuted;
    fit.shipped->refuted_by = kernels_where(observations, shipped.judgement, {Outcome::misses});
    choice.near_misses.push_back(shipped);
    return;
  }
  auto found = std::exchange(choice, {.events = choice.events, .best = shipped});
  if (!found.best || found.best->doubt != Candidate::Doubt::none || !found.best->judgement.holds()) return;
  found.alternatives.insert(found.alternatives.begin(), found.best->terms);
  std::ranges::copy_if(found.alternatives, std::back_inserter(choice.alternatives), [&](const auto& other) {
    return other.size() <= terms.size() && !std::ranges::is_permutation(other, terms);
  });
}

}  // namespace

std::string_view name_of(ShippedVerdict::Outcome outcome) {
  constexpr std::array<std::string_view, 3> names{"confirmed", "refuted", "undecided"};
  return names[static_cast<std::size_t>(outcome)];
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"verified", "approximate", "not-expressible",
                                                  "undetermined"};
  return names[static_cast<std::size_t>(verdict)];
}

Fit fit_quantity(const Observations& observations, const ObservedQuantity& quantity) {
  Fit fit{.quantity = quantity.name, .preset = quantity.preset};
  const auto coverage = coverage_of(observations, quantity);
  if (coverage.controls == coverage.kernels) {
    if (quantity.shipped) fit.shipped = {.formula = *quantity.shipped};
    fit.reason = coverage.expects_any
                     ? "no kernel expects more than the noise floor; for rates, give --abs-tol"
                     : "no kernel that ran exercises it";
    return fit;
  }

  auto choice = choose_formula(observations, quantity);
  prefer_shipped(fit, observations, quantity, choice);
  const bool keeps_shipped = fit.shipped && fit.shipped->outcome != ShippedVerdict::Outcome::refuted;
  const auto& best = choice.best;
  const bool usable = best && (keeps_shipped || best->judgement.exercised > 0) &&
                      best->doubt != Candidate::Doubt::chance && (keeps_shipped || !fits_only_noise(*best)) &&
                      (best->judgement.missed == 0 ||
                       (coverage.kernels >= enough_kernels && misses_are_tolerable(observations, *best)));
  if (best && best->doubt < Candidate::Doubt::chance) note_deciding_readings(fit, observations, *best);
  for (const auto& rival : choice.near_misses) note_deciding_readings(fit, observations, rival);
  if (usable) {
    adopt(fit, observations, quantity, *best);
    fit.alternatives = choice.alternatives;
    if (!choice.local.empty())
      fit.caveats.push_back("only one family of kernels shows the weight of " + first_few(choice.local));
    apply_recounts(fit, observations, quantity);
  } else if (choice.unproven) {
    adopt(fit, observations, quantity, *choice.unproven);
  } else {
    refuse(fit, observations, quantity, choice, coverage);
    if (fit.verdict == Verdict::not_expressible) allow_for_overhead(fit, observations, quantity);
  }
  if (observations.source == Origin::imported)
    fit.undetermined = never_fired(observations, quantity, Formula::sum(fit.terms));
  auto gap = gap_in(observations, quantity, coverage, fit);
  if (gap.empty() && keeps_shipped)
    gap = too_few_kernels(observations, Formula::sum(fit.terms), best->judgement);
  if (gap.empty() && !keeps_shipped) gap = gap_in_search(observations, quantity, fit);
  if (!gap.empty()) {
    fit.verdict = Verdict::undetermined;
    fit.reason = fit.reason.empty() ? gap : gap + "; " + fit.reason;
  }
  if (keeps_shipped && fit.verdict == Verdict::verified)
    fit.shipped->outcome = ShippedVerdict::Outcome::confirmed;
  if (keeps_shipped)
    std::ranges::move(untested_term_caveats(observations, Formula::sum(fit.terms), best->judgement),
                      std::back_inserter(fit.caveats));
  if (usable && !fit.undetermined.empty()) {
    fit.caveats.push_back("never fired, so of unknown weight: " + first_few(fit.undetermined));
  }
  if (usable) fit.caveats.insert(fit.caveats.end(), observations.caveats.begin(), observations.caveats.end());
  return fit;
}

std::vector<Fit> fit_observations(const Observations& observations) {
  std::vector<Fit> fits;
  for (const auto& quantity : observations.quantities) {
    if (quantity.requested) fits.push_back(fit_quantity(observations, quantity));
  }
  return fits;
}

std::vector<Fit> fit_recording(const Recording& recording) { return fit_observations(observe(recording)); }

bool decides_any(std::span<const Fit> fits) {
  return std::ranges::any_of(fits, [](const Fit& fit) { return fit.verdict != Verdict::undetermined; });
}

}  // namespace catkit
