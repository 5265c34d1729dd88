#include "catkit/validate/fit/problem.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "catkit/base/encoding.hpp"
#include "catkit/validate/fit/evidence.hpp"
#include "catkit/validate/fit/fraction.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// Of two events that read the same, the one with a further unit mask also counts work that no kernel does.
int unit_mask_count(const RecordedEvent& event) {
  if (event.encoding.empty()) return 0;
  return std::popcount(Encoding::parse(event.encoding).value_or(Encoding{}).config[0] &
                       Encoding::unit_mask_bits);
}

/// The generic event first. Then the one that fires on fewer rows: a part wins over a sum that contains it.
std::vector<double> ties_of(const Problem& problem, std::span<const WeightedColumn> terms,
                            const Judgement& judgement) {
  double generic = 0;
  double fired = 0;
  double heights = 0;
  double spread = 0;
  double masks = 0;
  for (const auto& [event, weight] : terms) {
    if (!event->generic.empty() && event->generic == problem.quantity->generic) ++generic;
    heights += height_of(weight) + (weight < 0 ? 4 : 0);
    masks += unit_mask_count(*event);
    for (const auto& row : judgement.rows) {
      if (!row.core) continue;
      if (!(std::max(std::abs(weight), 1.0) * event->values[row.row] <= row.allowed)) ++fired;
      if (!event->spreads.empty()) spread += std::abs(weight) * event->spreads[row.row] / row.allowed;
    }
  }
  double squares = 0;
  double strays = 0;
  for (const auto& row : judgement.rows) {
    if (!row.core || row.outcome != Outcome::agrees) continue;
    squares += std::pow(row.difference() / row.allowed, 2);
    if (problem.quantity->strays && row.expected == 0) strays += std::abs(row.measured);
  }
  return {-generic, fired, heights, spread, strays, squares, masks};
}

}  // namespace

bool shows_intercept(const FitTarget& target) {
  if (!target.imported() || target.rows.empty()) return false;
  const auto [least, most] = std::ranges::minmax(target.rows, {}, &JudgedRow::expected);
  return most.expected > 2 * least.expected;
}

Problem make_problem(FitTarget target, std::vector<const ObservedEvent*> events) {
  Problem problem{std::move(target), std::move(events)};
  problem.intercept = shows_intercept(problem);
  return problem;
}

Problem on_rows(const Problem& problem, std::span<const std::size_t> rows) {
  Problem part{make_target(*problem.observations, *problem.quantity, rows), problem.events};
  part.own_overhead = problem.own_overhead;
  part.intercept = problem.intercept && shows_intercept(part);
  return part;
}

Candidate assess(const Problem& problem, std::vector<WeightedEvent> terms) {
  std::ranges::sort(terms);
  Candidate candidate{.terms = std::move(terms)};
  std::vector<WeightedColumn> columns;
  for (const auto& [event, weight] : candidate.terms) {
    columns.push_back({problem.events[event], weight});
    const double bits = weight_bits(weight, *problem.quantity);
    candidate.length += is_plain(weight) ? 1 : 3;
    // A term must earn two kernels' worth, so that no formula grows to shave a row or two.
    candidate.cost += 2 * tuning::kernel_bits + std::min(bits, 3 * tuning::miss_bits) / 2;
  }
  const auto judgement = judge(problem, columns);
  double counting = 0;
  for (std::size_t i = 0; i < judgement.rows.size(); ++i) {
    const auto& row = judgement.rows[i];
    if (row.core && row.exercised()) counting += row.share;
    if (row.outcome == Outcome::agrees || row.share == 0) continue;
    if (!row.core) {
      candidate.edge_faults += row.outcome < Outcome::vague ? 1 : 0;
      continue;
    }
    if (row.outcome < Outcome::vague) candidate.faults.push_back(i);
    // A miss is a miss, however narrow: slightly wrong on three rows is worse than exact but for two wild
    // ones.
    const bool wild =
        row.outcome == Outcome::misses || (row.outcome == Outcome::unstable && problem.imported());
    candidate.cost +=
        row.share *
        (wild ? tuning::miss_bits + std::min(2.0, std::log2(std::abs(row.difference()) / row.allowed) / 4)
              : tuning::kernel_bits);
  }
  candidate.simple = has_simple_weights(columns, *problem.quantity, judgement);
  candidate.missed = judgement.missed;
  candidate.worst = worst_share(judgement);
  const auto by_runs = weigh_evidence(problem, columns, judgement, problem.events.size(), Piece::run);
  candidate.chance = by_runs.formula.bits() <= 0;
  candidate.sound = by_runs.lacking == 0 && is_complete(judgement) && judgement.overhead_shown;
  if (!judgement.overhead_shown) candidate.cost += tuning::miss_bits;
  if (candidate.chance) candidate.cost += tuning::miss_bits * counting;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (by_runs.terms[j].thin) candidate.cost += tuning::kernel_bits * tuning::miss_bits;
  }
  if (candidate.faults.empty() && candidate.simple && candidate.sound) {
    candidate.proven =
        weigh_evidence(problem, columns, judgement, problem.events.size(), Piece::kernel).lacking == 0;
    candidate.holds = candidate.proven || resolution_of(judgement) < 1;
  }
  candidate.ties = ties_of(problem, columns, judgement);
  return candidate;
}

std::vector<Term> terms_of(const Problem& problem, const Candidate& candidate) {
  std::vector<Term> terms;
  terms.reserve(candidate.terms.size());
  for (const auto& [event, weight] : candidate.terms) terms.push_back({problem.events[event]->name, weight});
  std::ranges::stable_sort(
      terms, {}, [](const Term& term) { return std::pair(term.weight < 0, std::abs(term.weight)); });
  return terms;
}

bool is_better(const Candidate& a, const Candidate& b) {
  const auto rank = [](const Candidate& c) {
    return std::tuple(!c.holds, c.holds ? static_cast<double>(c.length) : std::round(c.cost * 64),
                      c.edge_faults, !c.proven);
  };
  if (rank(a) != rank(b)) return rank(a) < rank(b);
  return a.ties != b.ties ? a.ties < b.ties : a.terms < b.terms;
}

}  // namespace catkit
