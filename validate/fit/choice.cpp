#include "catkit/validate/fit/choice.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "catkit/validate/fit/search.hpp"
#include "catkit/validate/fit/selection.hpp"

namespace catkit {
namespace {

constexpr std::size_t most_alternatives = 16;

/// Whether over a quarter of the kernels that it was read on have no steady reading in any repeat.
bool is_irreproducible(const Observations& observations, const ObservedEvent& event,
                       std::span<const std::size_t> rows) {
  if (event.statuses.empty()) return false;
  std::vector<bool> read(observations.kernels.size());
  auto steady = read;
  for (const auto row : rows) {
    const auto kernel = observations.kernels[row].original;
    if (!std::isnan(event.values[row])) read[kernel] = true;
    if (is_usable(event, row)) steady[kernel] = true;
  }
  return 4 * std::ranges::count(steady, true) < 3 * std::ranges::count(read, true);
}

Screening screen_events(const Observations& observations, const ObservedQuantity& quantity,
                        std::span<const std::size_t> rows) {
  Screening result;
  for (const auto& event : observations.events) {
    const auto is_read = [&](std::size_t row) { return !std::isnan(event.values[row]); };
    const auto fires = [&](std::size_t row) { return std::abs(event.values[row]) > 0; };
    if (only_keeps_time(event, quantity)) {
      ++result.clocks;
    } else if (is_irreproducible(observations, event, rows) || std::ranges::none_of(rows, is_read)) {
      result.unusable.push_back(event.name);
    } else if (std::ranges::none_of(rows, fires)) {
      result.silent.push_back(event.name);
    } else {
      result.candidates.push_back(&event);
    }
  }
  return result;
}

class Chooser {
 public:
  Chooser(const Observations& observations, const ObservedQuantity& quantity)
      : observations_(observations), quantity_(quantity) {
    std::vector<std::size_t> known;
    for (std::size_t row = 0; row < observations.kernels.size(); ++row) {
      if (std::isnan(quantity.expected[row])) continue;
      known.push_back(row);
      const auto& kernel = observations.kernels[row];
      if (edge_of(kernel.edges, quantity) != nullptr) continue;
      core_.push_back(row);
      if (!kernel.held_out) searched_.push_back(row);
    }
    if (searched_.empty()) searched_ = core_;
    choice_.events = screen_events(observations, quantity, known);
  }

  Choice choose() {
    const auto found = search_formulas(problem_on(searched_));
    add(found);
    if (finalists_.empty()) return std::move(choice_);
    sharpen();
    auto best = leader();
    choice_.spanned = !best.verified && is_spanned();
    for (const auto& rival : best.verified ? near_misses(best, found) : std::vector<Finalist>{}) {
      choice_.near_misses.push_back(rival.formula);
      if (would_win_if_steady(rival, best)) best = rival;
    }
    for (const auto& other : finalists_) {
      const bool equal = other.candidate.terms != best.candidate.terms &&
                         other.candidate.length <= best.candidate.length &&
                         other.formula.doubt <= best.formula.doubt && other.faults == best.faults &&
                         other.edge_faults <= best.edge_faults;
      if (equal && choice_.alternatives.size() < most_alternatives)
        choice_.alternatives.push_back(other.formula.terms);
      if (!choice_.unproven && other.candidate.plausible() && !other.verified &&
          other.formula.judgement.holds())
        choice_.unproven = other.formula;
    }
    choice_.best = best.formula;
    for (const auto event : assess(problem_on(core_), best.candidate.terms).local) {
      choice_.local.push_back(choice_.events.candidates[event]->name);
    }
    return std::move(choice_);
  }

 private:
  struct Finalist {
    Candidate candidate;
    JudgedFormula formula;
    bool verified = false;
    std::vector<std::size_t> faults;  ///< core rows on which it does not agree
    std::size_t edge_faults = 0;
  };

  [[nodiscard]] Problem problem_on(std::span<const std::size_t> rows) const {
    return make_problem(observations_, quantity_, rows, choice_.events.candidates);
  }

  [[nodiscard]] bool is_spanned() const {
    std::set<std::size_t> kernels;
    for (const auto row : core_) {
      kernels.insert(observations_.kernels[row].original);
      if (kernels.size() > most_terms) return false;
    }
    auto problem = problem_on(core_);
    // With a large enough weight, stray counts would mend any row.
    std::erase_if(problem.events, [&](const ObservedEvent* event) {
      return std::ranges::none_of(core_, [&](std::size_t row) {
        return event->values[row] > noise_floor(observations_, quantity_, row);
      });
    });
    return !problem.events.empty() && Selector(problem, Weighting::even).spans();
  }

  [[nodiscard]] Finalist judged(const Candidate& candidate) const {
    Finalist finalist{candidate, {.doubt = candidate.doubt}};
    auto& formula = finalist.formula;
    formula.terms = terms_of({.events = choice_.events.candidates}, candidate);
    formula.judgement = judge(observations_, quantity_, Formula::sum(formula.terms));
    if (formula.judgement.holds() && formula.doubt != Candidate::Doubt::none && core_ != searched_) {
      // A term fitted on few kernels is accepted if it also predicts a held-out one.
      formula.doubt = std::min(formula.doubt, assess(problem_on(core_), candidate.terms).doubt);
    }
    finalist.verified = formula.doubt == Candidate::Doubt::none && formula.judgement.holds();
    for (const auto& row : formula.judgement.rows) {
      if (row.outcome == Outcome::agrees) continue;
      if (row.core) finalist.faults.push_back(row.row);
      if (!row.core) ++finalist.edge_faults;
    }
    return finalist;
  }

  void add(const std::vector<Candidate>& candidates) {
    for (const auto& candidate : candidates) {
      // Kernels that the search did not see only choose between formulas that did as well on the rest.
      if (!std::ranges::includes(candidates[0].misses, candidate.misses) ||
          candidate.unsettled > candidates[0].unsettled)
        continue;
      const auto same = [&](const Finalist& other) { return other.candidate.terms == candidate.terms; };
      if (std::ranges::none_of(finalists_, same)) finalists_.push_back(judged(candidate));
    }
  }

  /// Edges choose between formulas of one length. Among equals, the first: the search has ranked them.
  [[nodiscard]] const Finalist& leader() const {
    return *std::ranges::min_element(finalists_, {}, [](const Finalist& finalist) {
      return finalist.verified ? std::tuple(0, finalist.candidate.length, finalist.edge_faults)
                               : std::tuple(1, 0.0, std::size_t{0});
    });
  }

  /// The share of the tolerance that it uses on each of these rows where something is counted, ascending.
  static std::vector<double> errors_of(const Finalist& finalist, std::span<const std::size_t> rows) {
    std::vector<double> errors{0};
    for (const auto& row : finalist.formula.judgement.rows) {
      if (row.outcome == Outcome::agrees && std::ranges::binary_search(rows, row.row) && row.exercised())
        errors.push_back(std::abs(row.measured - row.expected) / row.allowed);
    }
    std::ranges::sort(errors);
    return errors;
  }

  /// A mean of n noisy copies of an event is closer by the root of n, and no truer for it. So the blunt
  /// formula must be off somewhere by far more than the noise that the sharp one implies.
  static bool only_averages(const Finalist& sharp, const Finalist& blunt, std::span<const std::size_t> rows) {
    const auto errors = errors_of(sharp, rows);
    const double noise = errors[errors.size() / 2] * std::sqrt(sharp.formula.terms.size());
    return sharp.faults == blunt.faults && errors_of(blunt, rows).back() < 20 * noise;
  }

  /// A formula can pass merely because the tolerance hides what it lacks. If another is right on the same
  /// rows to a twentieth of that tolerance, it is the true one, even if it is longer.
  void sharpen() {
    // A loose tolerance means that a core need not do just what the kernels declare, so closer is not truer.
    if (observations_.source == Origin::hardware && quantity_.tolerance.relative > Tolerance().relative)
      return;
    const auto best = leader();
    if (best.formula.doubt != Candidate::Doubt::none || 4 * best.faults.size() > core_.size()) return;
    auto sharp = quantity_;
    sharp.tolerance.relative /= 20;
    auto rows = searched_;
    std::erase_if(rows, [&](std::size_t row) { return std::ranges::binary_search(best.faults, row); });
    const auto problem = make_problem(observations_, sharp, rows, choice_.events.candidates);
    if (assess(problem, best.candidate.terms).misses.empty()) return;
    auto blunt = std::exchange(finalists_, {});
    add(extend_formula(problem, best.candidate.terms));
    std::erase_if(finalists_, [&](const Finalist& each) {
      return !std::ranges::includes(best.faults, each.faults) || only_averages(each, best, rows);
    });
    if (finalists_.empty()) finalists_ = std::move(blunt);
  }

  /// The formulas that are no longer than `best`, and fail on only a few rows. Besides those that the search
  /// `found`, they are `best` with one event exchanged. Only a recording's readings can be measured again.
  [[nodiscard]] std::vector<Finalist> near_misses(const Finalist& best, std::vector<Candidate> found) const {
    if (observations_.events.front().statuses.empty()) return {};
    const auto problem = problem_on(searched_);
    const auto few = a_few_of(core_.size());
    for (std::size_t i = 0; i < best.candidate.terms.size(); ++i) {
      for (std::size_t other = 0; other < problem.events.size(); ++other) {
        auto terms = best.candidate.terms;
        const auto& own = *problem.events[std::exchange(terms[i].event, other)];
        const auto differs = [&](const Problem::Row& row) {
          const double difference = problem.events[other]->values[row.index] - own.values[row.index];
          return std::abs(terms[i].weight * difference) > 2 * row.allowed;
        };
        if (std::ranges::count(terms, other, &WeightedEvent::event) == 1 &&
            static_cast<std::size_t>(std::ranges::count_if(problem.rows, differs)) <= few)
          found.push_back(assess(problem, terms));
      }
    }
    std::vector<Finalist> rivals;
    for (const auto& candidate : found) {
      if (candidate.length > best.candidate.length || candidate.doubt != Candidate::Doubt::none) continue;
      if (auto rival = judged(candidate); !rival.faults.empty() && rival.faults.size() <= few)
        rivals.push_back(std::move(rival));
    }
    return rivals;
  }

  /// An unstable reading is no evidence against a formula, unless it is off by a factor of two. So such a
  /// rival is ranked on the other rows, and a worse formula is not verified in its place.
  [[nodiscard]] bool would_win_if_steady(const Finalist& rival, const Finalist& best) const {
    for (const auto& row : rival.formula.judgement.rows) {
      const bool near =
          std::abs(row.measured - row.expected) <= row.allowed + std::max(row.measured, row.expected) / 2;
      if (row.core && row.outcome != Outcome::agrees && (row.outcome != Outcome::unstable || !near))
        return false;
    }
    auto rows = searched_;
    std::erase_if(rows, [&](std::size_t row) {
      return std::ranges::binary_search(rival.faults, row) || std::ranges::binary_search(best.faults, row);
    });
    const auto rank = [problem = problem_on(rows)](const Finalist& each) {
      return std::tuple(each.candidate.length, each.edge_faults, assess(problem, each.candidate.terms).ties);
    };
    return rank(rival) < rank(best);
  }

  const Observations& observations_;
  const ObservedQuantity& quantity_;
  std::vector<std::size_t> core_;
  std::vector<std::size_t> searched_;
  std::vector<Finalist> finalists_;
  Choice choice_;
};

}  // namespace

Choice choose_formula(const Observations& observations, const ObservedQuantity& quantity) {
  return Chooser(observations, quantity).choose();
}

}  // namespace catkit
