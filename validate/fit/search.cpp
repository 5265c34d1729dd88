#include "catkit/validate/fit/search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/validate/fit/refit.hpp"
#include "catkit/validate/fit/selection.hpp"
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
  return {transformed(candidate.terms, &WeightedEvent::event), candidate.faults};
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
  void improve(Gram& gram) {
    std::vector<WeightedEvent> last;
    for (auto from = start(); from && candidates_[0].terms != last; from = start()) {
      last = candidates_[0].terms;
      if (!proven() || last.size() > 1) consider(rebuild(gram, {from->events, {}}));
      if (!from->aside.empty()) consider(rebuild(gram, *from));
      consider(exchange_events(gram, *from));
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
  const auto rows = problem.rows.size();
  Shortlist list(problem);
  Gram even(problem, Weighting::even);
  if (std::vector<Proposal> path; !comes_near(even, path)) {
    // Only wild rows could now hide a formula. If none shows through them, the slow searches are of no use.
    list.consider(path);
    if (std::ranges::none_of(list.candidates(), &Candidate::sound)) return list.candidates();
  }
  Gram strict(problem, Weighting::strict);
  list.consider(grow(strict, 0));
  const auto longer_than = [&](std::size_t terms) {
    return !list.proven() || list.candidates()[0].terms.size() > terms;
  };
  if (longer_than(2)) list.consider(grow(even, 0));
  if (longer_than(3)) list.consider(narrow(even, {}));
  if (longer_than(3)) list.consider(look_past_copies(even));
  if (longer_than(2) && even.events() <= (list.proven() ? most_for_all_triples : most_for_all_pairs))
    list.consider(combine(even));
  if (!list.proven()) list.improve(even);
  if (!list.proven()) {
    // Given leave to set many rows aside, selection drops a whole family sooner than find the events for it.
    list.consider(grow(even, 2 + rows / 50));
    list.consider(grow(even, 1 + rows / 5));
    list.consider(grow(strict, 1 + rows / 5));
    if (const auto start = list.start(); start && !start->aside.empty())
      list.consider(narrow(even, start->aside));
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
    (problem.rows[i].exercised() ? counting : controls).push_back(i);
  }
  std::set<std::size_t> sample;
  draw_rows(controls, sample_rows / 2, sample);
  draw_rows(counting, sample_rows - sample.size(), sample);
  draw_rows(controls, sample_rows - sample.size(), sample);

  std::vector<Candidate> result;
  for (int round = 0; round < most_rounds; ++round) {
    const auto rows = transformed(sample, [&](std::size_t i) { return problem.rows[i].row; });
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
  if (problem.events.empty()) return false;
  Gram gram(problem, Weighting::even);
  return gram.fits(gram.deepened(gram.root(), most_terms));
}

std::vector<Candidate> extend_formula(const Problem& problem, const std::vector<WeightedEvent>& start) {
  constexpr std::size_t most_added = 6;
  Gram gram(problem, Weighting::strict);
  const auto selection = gram.deepened(gram.with(proposal_from({.terms = start})), start.size() + most_added);
  if (!gram.fits(selection)) return {};
  Shortlist list(problem);
  list.consider(gram.prune(selection));
  const auto fits = [](const Candidate& candidate) { return candidate.plausible() && candidate.sound; };
  if (std::ranges::none_of(list.candidates(), fits)) return {};
  list.improve(gram);
  auto result = list.candidates();
  std::erase_if(result, std::not_fn(fits));
  return result;
}

}  // namespace catkit
