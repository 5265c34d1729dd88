#include "catkit/validate/fit/choice.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "catkit/validate/fit/search.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// The core rows of `problem`, as indices into Observations::kernels, but for those at the positions
/// `without`.
std::vector<std::size_t> core_rows(const Problem& problem, bool held_out,
                                   std::span<const std::size_t> without = {}) {
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < problem.rows.size(); ++i) {
    const auto& row = problem.rows[i];
    if (row.core && (held_out || !problem.kernel(row).held_out) && !std::ranges::binary_search(without, i))
      rows.push_back(row.row);
  }
  return rows;
}

/// Held-out and edge kernels only choose between formulas that did as well on the rest.
std::vector<Candidate> finalists(const Problem& problem, const std::vector<Candidate>& found,
                                 bool same_rows) {
  std::vector<Candidate> ranked;
  for (const auto& candidate : found) {
    if (std::ranges::includes(found[0].faults, candidate.faults))
      ranked.push_back(same_rows ? candidate : assess(problem, candidate.terms));
  }
  // Among equals, the first: the search has ranked them.
  std::ranges::stable_sort(ranked, {}, [](const Candidate& each) {
    return each.holds ? std::tuple(0, each.length, each.edge_faults)
                      : std::tuple(1, std::size_t{0}, std::size_t{0});
  });
  return ranked;
}

/// A formula can pass merely because the tolerance hides what it lacks. One that is far closer on the same
/// rows is the true one, even if it is longer.
void sharpen(const Problem& problem, std::vector<Candidate>& ranked) {
  const auto& best = ranked[0];
  auto sharp = *problem.quantity;
  // A loose tolerance means that a core need not do just what the kernels declare, so closer is not truer.
  if (may_be_pmu(problem.observations->source) && sharp.tolerance.relative > Tolerance().relative) return;
  if (!best.simple || best.chance || best.worst <= tuning::finest_share ||
      4 * best.faults.size() > problem.rows.size())
    return;
  sharp.tolerance.relative *= best.worst / tuning::sharper;
  auto finer = problem;
  finer.quantity = &sharp;
  finer = on_rows(finer, core_rows(problem, false, best.faults));
  if (assess(finer, best.terms).faults.empty()) return;
  auto sharper = finalists(problem, extend_formula(finer, best.terms), false);
  std::erase_if(sharper, [&](const Candidate& each) {
    return !std::ranges::includes(best.faults, each.faults) || each.sound < best.sound ||
           each.proven < best.proven;
  });
  if (!sharper.empty()) ranked = std::move(sharper);
}

/// The formulas that are no longer than `best`, and fail on only a few rows. Besides those that the search
/// `found`, they are `best` with one event exchanged.
std::vector<Candidate> near_misses(const Problem& problem, const Candidate& best,
                                   std::vector<Candidate> found) {
  const auto few = a_few_of(core_rows(problem, true).size());
  for (std::size_t i = 0; i < best.terms.size(); ++i) {
    for (std::size_t other = 0; other < problem.events.size(); ++other) {
      auto terms = best.terms;
      const auto& own = *problem.events[std::exchange(terms[i].event, other)];
      const auto differs = [&](const JudgedRow& row) {
        const double difference = problem.events[other]->values[row.row] - own.values[row.row];
        return row.core && std::abs(terms[i].weight * difference) > 2 * row.allowed;
      };
      if (std::ranges::count(terms, other, &WeightedEvent::event) == 1 &&
          static_cast<std::size_t>(std::ranges::count_if(problem.rows, differs)) <= few)
        found.push_back({.terms = terms});
    }
  }
  std::vector<Candidate> rivals;
  for (const auto& candidate : found) {
    if (candidate.terms.size() > best.terms.size()) continue;
    auto rival = assess(problem, candidate.terms);
    if (rival.simple && rival.sound && !rival.faults.empty() && rival.faults.size() <= few)
      rivals.push_back(std::move(rival));
  }
  return rivals;
}

/// An unstable reading that does not decide is no evidence against a formula. So such a rival is ranked on
/// the other rows, and a worse formula is not verified in its place.
bool would_win_if_steady(const Problem& problem, const Candidate& rival, const Candidate& best) {
  if (rival.missed > 0) return false;
  auto faults = rival.faults;
  faults.insert(faults.end(), best.faults.begin(), best.faults.end());
  std::ranges::sort(faults);
  const auto rank = [steady = on_rows(problem, core_rows(problem, false, faults))](const Candidate& each) {
    return std::tuple(each.length, each.edge_faults, assess(steady, each.terms).ties);
  };
  return rank(rival) < rank(best);
}

}  // namespace

Choice choose_formula(const Problem& problem) {
  auto searched = core_rows(problem, false);
  if (searched.empty()) searched = core_rows(problem, true);
  const bool same_rows = searched.size() == problem.rows.size();
  const auto found = same_rows ? search_formulas(problem) : search_formulas(on_rows(problem, searched));
  Choice choice{finalists(problem, found, same_rows)};
  if (choice.ranked.empty()) return choice;
  sharpen(problem, choice.ranked);
  // Only a recording's readings can be measured again.
  if (!choice.ranked[0].proven || problem.imported()) return choice;
  choice.near_misses = near_misses(problem, choice.ranked[0], found);
  for (const auto& rival : choice.near_misses) {
    if (would_win_if_steady(problem, rival, choice.ranked[0]))
      choice.ranked.insert(choice.ranked.begin(), rival);
  }
  return choice;
}

}  // namespace catkit
