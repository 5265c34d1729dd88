#include "catkit/validate/fit/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "catkit/base/parallel.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/validate/fit/assessment.hpp"
#include "catkit/validate/fit/choice.hpp"
#include "catkit/validate/fit/search.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// Every event, by what it did on the rows that have an expectation.
struct Screening {
  std::vector<const ObservedEvent*> candidates;
  std::vector<std::string> unusable;  ///< with no readings, or too few that are steady
  std::size_t silent = 0;
  std::size_t clocks = 0;
};

/// Whether too many of the kernels that it was read on have no steady reading in any repeat.
bool is_irreproducible(const FitTarget& target, const ObservedEvent& event) {
  if (event.statuses.empty()) return false;
  std::vector<bool> read(event.values.size());
  auto steady = read;
  for (const auto& row : target.rows) {
    if (!std::isnan(event.values[row.row])) read[target.kernel(row).original] = true;
    if (is_usable(event, row.row, row.allowed)) steady[target.kernel(row).original] = true;
  }
  const auto count = [](const std::vector<bool>& runs) {
    return static_cast<double>(std::ranges::count(runs, true));
  };
  return count(steady) < (1 - tuning::spare_share) * count(read);
}

Screening screen_events(const FitTarget& target) {
  Screening result;
  // Such an event could only stand for the cost of a run.
  const auto is_constant = [&, intercept = shows_intercept(target)](const ObservedEvent& event) {
    return intercept && event.highest - event.lowest < std::min(2 * tuning::overhead_jitter * event.lowest,
                                                                target.typical / tuning::gross_factor);
  };
  for (const auto& event : target.observations->events) {
    const auto is_read = [&](const JudgedRow& row) { return !std::isnan(event.values[row.row]); };
    const auto fires = [&](const JudgedRow& row) { return std::abs(event.values[row.row]) > 0; };
    if (only_keeps_time(event, *target.quantity)) {
      ++result.clocks;
    } else if (is_irreproducible(target, event) || std::ranges::none_of(target.rows, is_read)) {
      result.unusable.push_back(event.name);
    } else if (is_constant(event) || (event.lowest == 0 && event.highest == 0) ||
               std::ranges::none_of(target.rows, fires)) {
      ++result.silent;
    } else {
      result.candidates.push_back(&event);
    }
  }
  return result;
}

/// Whether the rows that a formula misses could be a few wild ones, or a slight excess, and not the sign that
/// it counts something else.
bool misses_are_tolerable(const FitTarget& target, const Candidate& candidate, const Judgement& judgement) {
  if (!candidate.sound || target.runs < tuning::enough_runs) return false;
  // Free weights can bring almost any events near the target, so they get no leeway.
  const bool plain = candidate.simple || candidate.terms.size() == 1;
  const double slight = plain ? tuning::sharper * Tolerance().relative : 0;
  struct Family {
    int rows = 0;
    int misses = 0;
    bool gross = false;
  };
  std::unordered_map<std::string_view, Family> families;
  double runs = 0;
  double counting = 0;
  double wild = 0;
  double wild_counts = 0;  // a control is as wild as its reading is near a real count
  for (const auto& row : judgement.rows) {
    if (!row.core || row.outcome == Outcome::missing) continue;
    runs += row.share;
    if (row.exercised()) counting += row.share;
    auto& family = families[target.kernel(row).family];
    ++family.rows;
    if (row.outcome != Outcome::misses) continue;
    if (const double off = std::abs(row.difference()); off > row.allowed + slight * row.expected) {
      wild += row.share;
      wild_counts += row.share * (row.exercised() ? 1 : std::min(1.0, off / target.typical));
    }
    ++family.misses;
    family.gross |= row.exercised() && (row.measured * tuning::gross_factor < row.expected ||
                                        row.measured > row.expected * tuning::gross_factor);
  }
  if (std::max(wild_counts / counting, wild / runs * (plain ? 2 : 8)) > tuning::spare_share) return false;
  return std::ranges::none_of(families, [](const auto& entry) {
    return entry.second.gross && entry.second.rows > 1 && entry.second.misses == entry.second.rows;
  });
}

/// Why there is no formula: the nearest one, and which events were and were not tried.
void refuse(Fit& fit, const Problem& problem, const Screening& events, const Choice& choice) {
  const auto& observations = *problem.observations;
  const auto& quantity = *problem.quantity;
  fit.untried = events.unusable;
  for (const auto& event : observations.uncounted) fit.untried.push_back(event.name);
  const auto tried = events.candidates.size() + events.silent;
  const auto kernels = problem.kernels;
  const bool few_runs = problem.runs < tuning::enough_runs;
  if (!quantity.untested.empty()) {
    fit.reason = "its meaning needs kernels that did not run: " + first_few(quantity.untested);
  } else if (tried == 0) {
    fit.reason = "no event gave steady readings on its kernels";
  } else if (std::ranges::count(fit.untried, quantity.generic) > 0) {
    fit.reason = fmt::format("its usual event, {}, gave no readings", quantity.generic);
  } else if (!events.candidates.empty() && (few_runs || (kernels <= most_terms && is_spanned(problem)))) {
    fit.reason =
        fmt::format("no simple formula fits, but {} cannot rule one out; measure {} or more",
                    count_of(kernels, "distinct kernel"), few_runs ? tuning::enough_runs : most_terms + 1);
  } else if (!observations.search_finished) {
    fit.reason = fmt::format("no formula over the {} found, but the search of raw codes did not finish",
                             count_of(tried, "event"));
  } else {
    fit.verdict = Verdict::not_expressible;
    fit.reason =
        fmt::format("no formula over the {} tried ({} silent)", count_of(tried, "event"), events.silent);
  }
  if (!fit.untried.empty()) fit.reason += fmt::format("; could not try {}", first_few(fit.untried));
  if (events.clocks > 0) fit.reason += fmt::format("; {} left out", count_of(events.clocks, "clock"));
  for (const auto& event : observations.events) {
    if (event.wrapped.empty()) continue;
    fit.verdict = Verdict::undetermined;
    fit.reason += "; " + wrapped_counters(observations, {&event.name, 1})[0];
  }
  if (choice.ranked.empty() || choice.ranked[0].chance) return;
  const auto nearest = terms_of(problem, choice.ranked[0]);
  const auto judgement = judge(problem, columns_of(observations, nearest));
  const auto missed = kernels_where(observations, judgement, {Outcome::misses});
  if (!missed.empty() && judgement.exercised >= judgement.missed)
    fit.caveats.push_back(fmt::format("the nearest formula, {}, is wrong on {}", Formula::sum(nearest).text(),
                                      first_few(missed)));
}

/// Fills in a formula that fits most rows, and says what keeps it from being verified.
void adopt(Fit& fit, const FitTarget& target, std::vector<Term> terms, Assessment assessment) {
  const auto& observations = *target.observations;
  const auto& judgement = assessment.judgement;
  fit.terms = std::move(terms);
  fit.verdict = !assessment.gaps.empty() || judgement.unsettled > judgement.exercised ? Verdict::undetermined
                : !assessment.flaws.empty()                                           ? Verdict::approximate
                                                                                      : Verdict::verified;
  fit.error = judgement.error;
  fit.kernels = static_cast<int>(judgement.agreed + judgement.missed);
  fit.bits = assessment.bits;
  fit.overhead = judgement.overhead;
  fit.together = assessment.together;
  if (fit.verdict == Verdict::approximate)
    fit.outliers =
        kernels_where(observations, judgement, {Outcome::misses, Outcome::unstable, Outcome::scaled});
  std::ranges::move(assessment.flaws, std::back_inserter(assessment.gaps));
  fit.reason = join(assessment.gaps, "; ");
  fit.caveats = edge_caveats(observations, *target.quantity, judgement);
  std::ranges::move(assessment.caveats, std::back_inserter(fit.caveats));
  fit.caveats.insert(fit.caveats.end(), observations.caveats.begin(), observations.caveats.end());
}

/// If the formula has few faults, each of them decides its verdict.
void note_deciding_readings(Fit& fit, const FitTarget& target, std::span<const Term> terms) {
  if (target.imported()) return;
  const auto judgement = judge(target, columns_of(*target.observations, terms));
  const auto kernels = kernels_where(*target.observations, judgement,
                                     {Outcome::misses, Outcome::unstable, Outcome::vague, Outcome::missing});
  if (kernels.size() > terms.size() * a_few_of(judgement.rows.size())) return;
  for (const auto& kernel : kernels) {
    for (const auto& term : terms) fit.deciding.emplace(kernel, term.name);
  }
}

/// The shipped formula stays unless a kernel refutes it, since the vendor knows cases that no kernel reaches.
bool keep_shipped(Fit& fit, const FitTarget& target) {
  const auto& shipped = target.quantity->shipped;
  const auto is_absent = [&](const Term& term) {
    return find_event(*target.observations, term.name) == nullptr;
  };
  if (!shipped || std::ranges::any_of(shipped->terms, is_absent)) return false;
  auto assessment = assess_formula(target, Formula::sum(shipped->terms));
  note_deciding_readings(fit, target, shipped->terms);
  auto refuted_by = kernels_where(*target.observations, assessment.judgement, {Outcome::misses});
  if (assessment.negative) refuted_by.push_back(target.kernel(*assessment.negative).name);
  if (refuted_by.empty()) adopt(fit, target, shipped->terms, std::move(assessment));
  using enum ShippedVerdict::Outcome;
  fit.shipped = {*shipped,
                 !refuted_by.empty()                ? refuted
                 : fit.verdict == Verdict::verified ? confirmed
                                                    : undecided,
                 refuted_by};
  return refuted_by.empty();
}

/// Takes the best formula if its misses are tolerable, or else one that fits every row and lacks only
/// evidence.
const Candidate* adopt_found(Fit& fit, const Problem& problem, const Choice& choice) {
  for (const auto& candidate : choice.ranked) {
    const bool leads =
        &candidate == choice.ranked.data() && (candidate.sound || candidate.length == candidate.terms.size());
    if (candidate.chance || !(leads || candidate.plausible())) continue;
    const auto terms = terms_of(problem, candidate);
    note_deciding_readings(fit, problem, terms);
    if (candidate.missed > 0 &&
        !misses_are_tolerable(problem, candidate, judge(problem, columns_of(*problem.observations, terms))))
      continue;
    adopt(fit, problem, terms, assess_formula(problem, Formula::sum(terms), problem.events.size()));
    return &candidate;
  }
  return nullptr;
}

/// The formulas that do as well as `best`, and are no longer than the fit's.
void add_alternatives(Fit& fit, const Problem& problem, const Choice& choice, const Candidate& best) {
  constexpr std::size_t most_alternatives = 16;
  for (const auto& other : choice.ranked) {
    auto terms = terms_of(problem, other);
    if (terms.size() <= fit.terms.size() && other.length <= best.length && other.faults == best.faults &&
        other.proven >= best.proven && other.sound >= best.sound && other.edge_faults <= best.edge_faults &&
        !std::ranges::is_permutation(terms, fit.terms) && fit.alternatives.size() < most_alternatives)
      fit.alternatives.push_back(std::move(terms));
  }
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
  auto target = make_target(observations, quantity);
  if (std::ranges::none_of(target.rows, [](const JudgedRow& row) { return row.core && row.exercised(); })) {
    if (quantity.shipped) fit.shipped = {.formula = *quantity.shipped};
    fit.reason =
        std::ranges::any_of(target.rows, [](const JudgedRow& row) { return row.core && row.expected > 0; })
            ? "no kernel expects more than the noise floor; for rates, give --abs-tol"
            : "no kernel that ran exercises it";
    return fit;
  }
  const auto events = screen_events(target);
  const auto problem = make_problem(std::move(target), events.candidates);
  const auto choice = choose_formula(problem);
  if (keep_shipped(fit, problem)) {
    if (!choice.ranked.empty() && choice.ranked[0].proven)
      add_alternatives(fit, problem, choice, choice.ranked[0]);
    return fit;
  }
  for (const auto& rival : choice.near_misses) note_deciding_readings(fit, problem, terms_of(problem, rival));
  if (const auto* best = adopt_found(fit, problem, choice)) {
    add_alternatives(fit, problem, choice, *best);
  } else {
    refuse(fit, problem, events, choice);
  }
  fit.undetermined = never_fired(problem, Formula::sum(fit.terms).names());
  return fit;
}

std::vector<Fit> fit_observations(const Observations& observations) {
  std::vector<const ObservedQuantity*> requested;
  for (const auto& quantity : observations.quantities) {
    if (quantity.requested) requested.push_back(&quantity);
  }
  std::vector<Fit> fits(requested.size());
  for_each_index(fits.size(), [&](std::size_t i) { fits[i] = fit_quantity(observations, *requested[i]); });
  return fits;
}

std::vector<Fit> fit_recording(const Recording& recording) { return fit_observations(observe(recording)); }

bool decides_any(std::span<const Fit> fits) {
  return std::ranges::any_of(fits, [](const Fit& fit) { return fit.verdict != Verdict::undetermined; });
}

}  // namespace catkit
