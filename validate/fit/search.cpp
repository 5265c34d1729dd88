#include "catkit/validate/fit/search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "catkit/validate/fit/refit.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

constexpr std::size_t most_finalists = 24;
constexpr std::size_t sample_rows = 512;

void rank_candidates(std::vector<Candidate>& candidates) {
  std::ranges::sort(candidates, is_better);
  const auto same = [](const Candidate& a, const Candidate& b) { return a.terms == b.terms; };
  candidates.erase(std::unique(candidates.begin(), candidates.end(), same), candidates.end());
  if (candidates.size() <= most_finalists) return;
  // One that fits every row stays however it ranks, since it rules out "not expressible".
  const auto last = candidates.begin() + most_finalists - 1;
  const auto plausible = std::ranges::find_if(candidates, &Candidate::plausible);
  if (plausible != candidates.end() && plausible > last) *last = std::move(*plausible);
  candidates.resize(most_finalists);
}

Proposal proposal_from(const Candidate& candidate) {
  Proposal proposal{.aside = candidate.faults};
  for (const auto& term : candidate.terms) proposal.events.push_back(term.event);
  return proposal;
}

/// The best formulas so far for one problem.
class Shortlist {
 public:
  explicit Shortlist(const Problem& problem)
      : problem_(problem), scales_(row_scales(problem, Weighting::even)) {}

  void consider(const std::vector<Proposal>& proposals) {
    for (const auto& proposal : proposals) {
      if (!tried_.insert(proposal).second) continue;
      if (auto candidate = refit(problem_, proposal, scales_)) candidates_.push_back(std::move(*candidate));
    }
    rank_candidates(candidates_);
  }

  /// The best formula so far, unless it misses too many rows to be worth working on.
  [[nodiscard]] std::optional<Proposal> start() const {
    if (candidates_.empty() || 2 * candidates_[0].faults.size() > problem_.rows.size()) return std::nullopt;
    auto proposal = proposal_from(candidates_[0]);
    if (proposal.aside.size() > problem_.rows.size() / 5) proposal.aside.clear();
    return proposal;
  }

  /// Alters the best formula until that helps no more. This shortens it, and finds its equals.
  void improve(Selector& selector) {
    std::vector<WeightedEvent> last;
    for (auto from = start(); from && candidates_[0].terms != last; from = start()) {
      last = candidates_[0].terms;
      if (!proven() || last.size() > 1) consider(selector.rebuild({from->events, {}}));
      if (!from->aside.empty()) consider(selector.rebuild(*from));
      consider(selector.exchange(*from));
    }
  }

  [[nodiscard]] bool proven() const { return !candidates_.empty() && candidates_[0].proven; }
  [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }

 private:
  const Problem& problem_;
  std::vector<double> scales_;
  std::set<Proposal> tried_;
  std::vector<Candidate> candidates_;
};

std::vector<Candidate> search_every_row(const Problem& problem) {
  constexpr std::size_t most_events_for_pairs = 3000;  // their Gram matrix takes 72 MB
  Shortlist list(problem);
  Selector strict(problem, Weighting::strict);
  Selector even(problem, Weighting::even);
  list.consider(strict.grow(0));
  const auto longer_than = [&](std::size_t terms) {
    return !list.proven() || list.candidates()[0].terms.size() > terms;
  };
  if (longer_than(2)) list.consider(even.grow(0));
  if (longer_than(3)) list.consider(even.narrow({}));
  if (longer_than(3)) list.consider(even.look_past_copies());
  if (longer_than(2) &&
      problem.events.size() <= (!list.proven() ? most_events_for_pairs : most_for_all_triples)) {
    list.consider(even.combine());
  }
  if (!list.proven()) {
    list.improve(even);
  }
  if (!list.proven()) {
    // Given leave to set many rows aside, selection drops a whole family sooner than find the events for it.
    const auto rows = problem.rows.size();
    list.consider(even.grow(2 + rows / 50));
    list.consider(even.grow(1 + rows / 5));
    list.consider(strict.grow(1 + rows / 5));
    if (const auto start = list.start(); start && !start->aside.empty())
      list.consider(even.narrow(start->aside));
  }
  list.improve(list.proven() ? strict : even);
  return list.candidates();
}

/// Moves up to `count` of `rows`, picked at random but always the same way, into `sample`.
void draw_rows(std::vector<std::size_t> rows, std::size_t count, std::set<std::size_t>& sample) {
  std::erase_if(rows, [&](std::size_t row) { return sample.contains(row); });
  std::mt19937 random;
  for (; count > 0 && !rows.empty(); --count) {
    std::swap(rows[random() % rows.size()], rows.back());
    sample.insert(rows.back());
    rows.pop_back();
  }
}

/// Searches a sample of the rows, and adds to it those that the winners miss, until they miss no others.
/// So the time grows with the rows only through assessing a few formulas.
std::vector<Candidate> search_samples(const Problem& problem) {
  constexpr int most_rounds = 8;
  constexpr std::size_t added_rows = 32;
  std::vector<std::size_t> counting;
  std::vector<std::size_t> controls;
  for (std::size_t i = 0; i < problem.rows.size(); ++i) {
    (problem.rows[i].expected > problem.rows[i].allowed ? counting : controls).push_back(i);
  }
  std::set<std::size_t> sample;
  draw_rows(controls, sample_rows / 2, sample);
  draw_rows(counting, sample_rows - sample.size(), sample);
  draw_rows(controls, sample_rows - sample.size(), sample);

  std::vector<Candidate> result;
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<std::size_t> rows;
    rows.reserve(sample.size());
    for (const auto i : sample) rows.push_back(problem.rows[i].row);
    const auto found = search_every_row(on_rows(problem, rows));
    if (found.empty()) break;
    const auto before = result.empty() ? std::vector<WeightedEvent>{} : result[0].terms;
    const auto winner = assess(problem, found[0].terms);
    result.push_back(winner);
    for (const auto& candidate : std::span(found).subspan(1)) {
      // One that does worse on the sample cannot win on all rows, unless the winner misses more there.
      const bool rival = winner.proven
                             ? candidate.proven && candidate.length <= winner.length
                             : candidate.cost < winner.cost && 4 * candidate.faults.size() <= sample.size();
      if (rival) result.push_back(assess(problem, candidate.terms));
    }
    rank_candidates(result);
    const bool stalled =
        !found[0].faults.empty() && (result[0].terms == before || found[0].faults.size() > sample.size() / 4);
    const auto size = sample.size();
    draw_rows(winner.faults, added_rows, sample);
    if (result[0].proven || stalled || sample.size() == size) break;
  }
  return result;
}

}  // namespace

std::vector<Candidate> search_formulas(const Problem& problem) {
  if (problem.rows.empty() || problem.events.empty()) return {};
  auto found =
      problem.rows.size() <= sample_rows * 5 / 4 ? search_every_row(problem) : search_samples(problem);
  if (!problem.intercept || found.empty() || found[0].proven || !found[0].faults.empty()) return found;
  // An intercept hides the difference between an event and one that also counts the loop. So search without
  // the intercept, and then without such events.
  auto plain = problem;
  plain.intercept = false;
  auto quiet = problem;
  std::erase_if(quiet.events, [](const auto* event) { return event->lowest > tuning::usual_overhead; });
  for (const auto* other : {&plain, &quiet}) {
    if (found[0].proven || (other->intercept && other->events.size() == problem.events.size())) break;
    for (auto candidate : search_formulas(*other)) {
      for (auto& term : candidate.terms)
        term.event = std::ranges::find(problem.events, other->events[term.event]) - problem.events.begin();
      found.push_back(assess(problem, candidate.terms));
    }
    rank_candidates(found);
  }
  return found;
}

bool is_spanned(Problem problem) {
  std::erase_if(problem.rows, [](const JudgedRow& row) { return !row.core; });
  // With a large enough weight, stray counts would mend any row.
  std::erase_if(problem.events, [&](const ObservedEvent* event) {
    return std::ranges::none_of(problem.rows, [&](const JudgedRow& row) {
      return event->values[row.row] > noise_floor(*problem.observations, *problem.quantity, row.row);
    });
  });
  return !problem.events.empty() && Selector(problem, Weighting::even).spans();
}

std::vector<Candidate> extend_formula(const Problem& problem, const std::vector<WeightedEvent>& start) {
  Shortlist list(problem);
  Selector selector(problem, Weighting::strict);
  list.consider(selector.extend(proposal_from({.terms = start})));
  const auto fits = [](const Candidate& candidate) { return candidate.plausible() && candidate.sound; };
  if (std::ranges::none_of(list.candidates(), fits)) return {};
  list.improve(selector);
  auto result = list.candidates();
  std::erase_if(result, std::not_fn(fits));
  return result;
}

}  // namespace catkit
