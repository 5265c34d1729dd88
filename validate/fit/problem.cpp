#include "catkit/validate/fit/problem.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "catkit/base/encoding.hpp"
#include "catkit/validate/fit/fraction.hpp"
#include "catkit/validate/observations/judgement.hpp"

namespace catkit {
namespace {

// The parts of Candidate::cost. A miss is a miss, however narrow: a formula that is slightly wrong on three
// rows must lose to one that is exact but for two wild ones.
constexpr double term_bits = 10;
constexpr double miss_bits = 16;
constexpr double odd_weight_bits = 24;
constexpr double patch_bits = 5 * miss_bits;
constexpr double unsettled_bits = 4;

/// An event that counts the quantity itself agrees to well within this share of the tolerance.
constexpr double close_share = 0.1;
constexpr double many_controls = 8;

/// Per row, the formula's excess over the target; NaN where a reading is not usable.
std::vector<double> excesses(const Problem& problem, std::span<const WeightedEvent> terms) {
  std::vector<double> result;
  result.reserve(problem.rows.size());
  for (const auto& row : problem.rows) {
    double excess = -row.target;
    for (const auto& [event, weight] : terms) {
      const auto& column = *problem.events[event];
      excess += is_usable(column, row.index) ? weight * column.values[row.index] : not_known;
    }
    result.push_back(excess);
  }
  return result;
}

/// The agreeing rows that would miss without one term.
struct TermSupport {
  double kernels = 0;  ///< distinct ones; one that would miss only narrowly counts for less
  bool one_family = true;
  bool carries = false;  ///< on one of them, the term gives about half of the count, or more
  double fired = 0;      ///< rows on which the event matters at all
  double spread = 0;     ///< summed over rows, in tolerances
};

TermSupport support_of(const Problem& problem, const WeightedEvent& term, std::span<const double> excess) {
  TermSupport support;
  const auto& event = *problem.events[term.event];
  const Problem::Row* first = nullptr;
  for (std::size_t i = 0; i < excess.size(); ++i) {
    const auto& row = problem.rows[i];
    if (outcome_of(excess[i], row.allowed) != Outcome::agrees) continue;
    const double part = term.weight * event.values[row.index];
    support.spread += std::abs(term.weight) * event.spread(row.index) / row.allowed;
    if (std::max(std::abs(part), event.values[row.index]) > row.allowed) ++support.fired;
    const double miss = std::abs(excess[i] - part) / row.allowed;
    if (miss <= 1) continue;
    support.kernels += row.share * (miss >= 2 ? 1 : 0.4);
    support.carries |= row.target > row.allowed && part >= 0.4 * row.target;
    if (first == nullptr) first = &row;
    support.one_family &= row.family == first->family;
  }
  return support;
}

/// Among hundreds of events, one will always happen to mend a wild row or two. So a term that only corrects
/// others needs more kernels the odder its weight, and more again if no second family bears it out.
bool is_patch(double weight, std::span<const WeightedEvent> terms, const TermSupport& support) {
  const double slack = 1e-6;  // shares of repeats do not sum exactly
  const bool whole = weight == std::round(weight);
  if (support.carries) return !whole && support.kernels < 1 + slack;
  // In 4*(A - B), the weight of B is no freer than in A - B.
  const bool forced =
      std::abs(weight) == 1 || (weight < 0 && std::ranges::count(terms, -weight, &WeightedEvent::weight) > 0);
  const double needed = forced ? 2 : support.one_family ? 5 : 3;
  return support.kernels < needed - slack;
}

struct Agreement {
  double kernels = 0;       ///< distinct ones that agree
  double nonzero_rows = 0;  ///< those of them on which something is counted
  double worst = 0;         ///< the largest difference on them, in tolerances
  double squares = 0;
  double room = 0;  ///< the bits that it takes to write their counts to within the tolerance
};

/// Of two events that read the same, the one with a further unit mask also counts work that no kernel does.
int unit_mask_count(const RecordedEvent& event) {
  return std::popcount(Encoding::parse(event.encoding).value_or(Encoding{}).config[0] &
                       Encoding::unit_mask_bits);
}

bool is_intricate(const WeightedEvent& term) { return height_of(term.weight) > 16; }

bool has_small_weights(std::span<const WeightedEvent> terms) {
  return std::ranges::all_of(terms, [](const WeightedEvent& term) { return height_of(term.weight) <= 8; });
}

/// Each term is a free choice, of an event and a weight, that can absorb about two kernels' worth of
/// evidence. Small weights need less if their events stay silent on many controls, or agree far better than
/// they must.
bool has_few_kernels(std::span<const WeightedEvent> terms, const Agreement& agreement) {
  const auto size = static_cast<double>(terms.size());
  const double kernels = std::round(agreement.kernels);
  const double nonzero_rows = std::round(agreement.nonzero_rows);
  if (nonzero_rows > 2 * size) return false;

  if (!has_small_weights(terms)) return true;
  if (nonzero_rows >= std::max(size, 2.0) && kernels >= 2 * size + many_controls) return false;
  if (agreement.worst > close_share) return true;
  const bool direct = terms.size() == 1 && terms[0].weight == 1;
  return nonzero_rows <= size || (!direct && kernels < size + 2);
}

/// The more events and weights there are to choose from, the more formulas fit by luck. So the agreement must
/// be worth more bits than the choice, with some to spare. A control that reads nothing is worth one.
bool could_be_luck(const Problem& problem, std::span<const WeightedEvent> terms, const Agreement& agreement) {
  constexpr double spare_bits = 13;
  double choice = spare_bits;
  for (const auto& term : terms)
    choice += std::log2(problem.events.size()) + 2 * std::log2(std::min(height_of(term.weight), 100.0));
  const double controls = agreement.kernels - agreement.nonzero_rows;
  return agreement.room - agreement.nonzero_rows * std::log2(agreement.worst) + controls < choice;
}

Agreement tally_rows(const Problem& problem, std::span<const double> excess, Candidate& candidate) {
  Agreement agreement;
  std::vector<std::size_t> unusable;
  for (std::size_t i = 0; i < excess.size(); ++i) {
    const auto& row = problem.rows[i];
    const double off = std::abs(excess[i]) / row.allowed;
    const auto outcome = outcome_of(excess[i], row.allowed);
    if (outcome == Outcome::missing) {
      unusable.push_back(i);
    } else if (outcome == Outcome::misses) {
      candidate.misses.push_back(i);
      candidate.cost += row.share * (miss_bits + std::min(2.0, std::log2(off) / 4));
    } else {
      double largest = 0;
      for (const auto& [event, weight] : candidate.terms)
        largest = std::max(largest, std::abs(weight * problem.events[event]->values[row.index]));
      agreement.kernels += row.share;
      agreement.squares += off * off;
      if (largest <= row.allowed) continue;
      agreement.nonzero_rows += row.share;
      agreement.room += row.share * std::max(1.0, std::log2(largest / (2 * row.allowed)));
      agreement.worst = std::max(agreement.worst, off);
    }
  }
  if (unusable.empty()) return agreement;
  std::vector<bool> settled(std::ranges::max(problem.rows, {}, &Problem::Row::original).original + 1);
  for (std::size_t i = 0; i < excess.size(); ++i) {
    if (!std::isnan(excess[i])) settled[problem.rows[i].original] = true;
  }
  for (const auto i : unusable) {
    if (settled[problem.rows[i].original]) continue;
    ++candidate.unsettled;
    candidate.cost += problem.rows[i].share * unsettled_bits;
  }
  return agreement;
}

}  // namespace

bool Candidate::plausible() const {
  return exact() && doubt != Doubt::chance && std::ranges::none_of(terms, is_intricate);
}

Problem make_problem(const Observations& observations, const ObservedQuantity& quantity,
                     std::span<const std::size_t> rows, std::vector<const ObservedEvent*> events) {
  Problem problem{.events = std::move(events), .generic = quantity.generic};
  std::vector<int> repeats(observations.kernels.size());
  for (const auto row : rows) ++repeats[observations.kernels[row].original];
  std::unordered_map<std::string_view, std::size_t> families;
  problem.rows.reserve(rows.size());
  for (const auto row : rows) {
    const auto& kernel = observations.kernels[row];
    problem.rows.push_back(
        {row, quantity.expected[row], allowance(observations, quantity, row), kernel.original,
         families.try_emplace(kernel.family, families.size()).first->second, 1.0 / repeats[kernel.original]});
  }
  return problem;
}

bool is_usable(const ObservedEvent& event, std::size_t row) {
  return !std::isnan(event.values[row]) && event.status(row) == Status::counted;
}

Candidate assess(const Problem& problem, std::vector<WeightedEvent> terms) {
  std::ranges::sort(terms);
  Candidate candidate{.terms = std::move(terms)};
  const auto excess = excesses(problem, candidate.terms);
  const auto agreement = tally_rows(problem, excess, candidate);
  const auto doubt = [&](Candidate::Doubt kind, double bits) {
    candidate.doubt = std::max(candidate.doubt, kind);
    candidate.cost += bits;
  };
  double generic = 0;
  double negative = 0;
  double heights = 0;
  double fired = 0;
  double spread = 0;
  double masks = 0;
  for (const auto& term : candidate.terms) {
    const auto support = support_of(problem, term, excess);
    const double height = height_of(term.weight);
    candidate.cost += term_bits + (std::isfinite(height) ? std::log2(height) : 0);
    if (!std::isfinite(height)) doubt(Candidate::Doubt::odd_weight, odd_weight_bits);
    if (is_patch(term.weight, candidate.terms, support)) doubt(Candidate::Doubt::patch, patch_bits);
    if (support.one_family) candidate.local.push_back(term.event);
    if (!problem.generic.empty() && problem.events[term.event]->generic == problem.generic) ++generic;
    if (term.weight < 0) ++negative;
    candidate.length += is_intricate(term) ? 3 : 1;
    heights += height;
    fired += support.fired;
    spread += support.spread;
    masks += unit_mask_count(*problem.events[term.event]);
  }
  if (has_few_kernels(candidate.terms, agreement) || could_be_luck(problem, candidate.terms, agreement)) {
    const bool plain = has_small_weights(candidate.terms);
    doubt(plain ? Candidate::Doubt::few_kernels : Candidate::Doubt::chance,
          plain ? 0 : miss_bits * agreement.nonzero_rows);
  }
  // An event that fires on fewer rows is the more specific: a part wins over a sum that contains it.
  candidate.ties = {-generic, fired, heights + 4 * negative, spread, agreement.squares, masks};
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
    return std::pair(!c.proven(), c.proven() ? c.length : std::round(c.cost * 64));
  };
  if (rank(a) != rank(b)) return rank(a) < rank(b);
  return a.ties != b.ties ? a.ties < b.ties : a.terms < b.terms;
}

}  // namespace catkit
