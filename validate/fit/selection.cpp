#include "catkit/validate/fit/selection.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "catkit/validate/fit/gram.hpp"

namespace catkit {
namespace {

using Eigen::Index;

constexpr std::size_t beam_width = 4;
constexpr std::size_t beam_depth = most_terms + 4;

void append_proposals(std::vector<Proposal>& list, const std::vector<Proposal>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

std::vector<double> row_scales(const Problem& problem, Weighting weighting) {
  std::vector<double> scales;
  for (const auto& row : problem.rows) {
    if (row.expected > row.allowed) scales.push_back(row.allowed);
  }
  std::ranges::sort(scales);
  const double usual = scales.empty() ? 0 : scales[scales.size() / 2];
  scales.clear();
  for (const auto& row : problem.rows) {
    const double least = weighting == Weighting::even ? usual : row.expected > row.allowed ? 0 : usual / 100;
    scales.push_back(std::max(row.allowed, least));
  }
  return scales;
}

Selector::Selector(const Problem& problem, Weighting weighting)
    : gram_(std::make_unique<Gram>(problem, weighting)) {}

Selector::~Selector() = default;

std::vector<Proposal> Selector::grow(std::size_t most_aside) { return grow_from(gram_->root(), most_aside); }

std::vector<Proposal> Selector::look_past_copies() {
  auto root = gram_->root();
  std::vector<Index> others;
  for (Index j = 0; j < gram_->events(); ++j) {
    if (root.overlaps[j] * root.overlaps[j] > 0.95 * root.squares)
      root.lengths[j] = 0;
    else
      others.push_back(j);
  }
  if (others.empty() || std::ssize(others) + 2 > gram_->events()) return {};
  auto result = grow_from(root, 0);
  append_proposals(result, gram_->prune(gram_->weightiest(others, {}, gram_->room() / 2)));
  return result;
}

std::vector<Proposal> Selector::grow_from(const ColumnSet& root, std::size_t most_aside) {
  std::vector<Proposal> result;
  std::vector<ColumnSet> beam{root};
  const auto fits = [&](const ColumnSet& selection) { return gram_->fits(selection); };
  for (std::size_t depth = 1; depth <= gram_->room(); ++depth) {
    auto wider = gram_->widen(beam, most_aside, depth <= beam_depth ? beam_width : 1);
    if (wider.empty()) break;
    beam = std::move(wider);
    if (std::ranges::any_of(beam, fits)) break;
    // Where nothing fits, a short formula that misses some rows may be the best there is.
    if (most_aside == 0 && depth > 1) continue;
    for (const auto& selection : std::span(beam).first(depth <= 3 ? beam.size() : depth % 4 == 0 ? 1 : 0)) {
      append_proposals(result, gram_->prune(selection));
    }
  }
  for (const auto& selection : beam) append_proposals(result, gram_->prune(selection));
  return result;
}

std::vector<Proposal> Selector::combine() {
  constexpr std::size_t kept = 6;
  auto& gram = *gram_;
  const auto pairs = gram.best_pairs(gram.root(), gram.events(), kept);
  const bool all_triples = gram.events() <= static_cast<Index>(most_for_all_triples);
  std::set<Index> firsts;
  for (Index j = 2; all_triples && j < gram.events(); ++j) firsts.insert(j);
  for (const auto& list : {pairs, gram.best_singles(gram.root(), 0, kept)}) {
    for (const auto& next : list) firsts.insert(next.columns.begin(), next.columns.end());
  }
  std::vector<NextColumns> triples;
  for (const auto first : firsts) {
    for (auto next :
         gram.best_pairs(gram.with(gram.root(), {&first, 1}), all_triples ? first : gram.events(), 2)) {
      next.columns.push_back(first);
      triples.push_back(std::move(next));
    }
  }
  keep_best(triples, kept);

  std::vector<Proposal> result;
  for (const auto& list : {pairs, triples}) {
    for (const auto& next : list) {
      if (next.squares <= gram.noise() || &next == list.data())
        result.push_back(gram.proposal_of(next.columns));
    }
  }
  auto selection = gram.root();
  while (!gram.fits(selection) && selection.chosen.size() < std::min(gram.room(), 2 * most_terms)) {
    const auto size = selection.chosen.size();
    const auto best = size == 0 ? triples : gram.best_pairs(selection, gram.events(), 1);
    if (!best.empty()) selection = gram.with(std::move(selection), best[0].columns);
    if (selection.chosen.size() == size) break;
  }
  append_proposals(result, gram.prune(selection));
  return result;
}

std::vector<Proposal> Selector::narrow(const std::vector<std::size_t>& aside) {
  std::vector<Index> events(gram_->events());
  std::iota(events.begin(), events.end(), 0);
  return gram_->prune(gram_->deepened(gram_->weightiest(events, aside, gram_->room() / 2), gram_->room()));
}

std::vector<Proposal> Selector::rebuild(const Proposal& start) {
  const auto size = start.events.size() + start.aside.size();
  const auto deep = gram_->deepened(gram_->with(start), std::min(gram_->room(), size + most_terms));
  std::vector<Index> spanned;
  for (Index j = 0; j < gram_->events(); ++j) {
    if (deep.lengths[j] < alike && gram_->root().lengths[j] > 0) spanned.push_back(j);
  }
  auto result = gram_->prune(deep);
  if (spanned.size() <= deep.chosen.size() - std::min(deep.chosen.size(), start.aside.size())) return result;
  for (const auto& fresh : {gram_->weightiest(spanned, start.aside, start.events.size()),
                            gram_->plainest(spanned, start.aside)}) {
    append_proposals(result, gram_->prune(gram_->deepened(fresh, deep.chosen.size() + 2)));
  }
  return result;
}

std::vector<Proposal> Selector::extend(const Proposal& start) {
  constexpr std::size_t most_added = 6;
  const auto selection = gram_->deepened(gram_->with(start), start.events.size() + most_added);
  return gram_->fits(selection) ? gram_->prune(selection) : std::vector<Proposal>{};
}

bool Selector::spans() { return gram_->fits(gram_->deepened(gram_->root(), most_terms)); }

std::vector<Proposal> Selector::exchange(const Proposal& start) {
  const double bar = std::max(gram_->noise(), 1.5 * gram_->with(start).squares);
  const std::size_t most = 8 + 32 / start.events.size();
  std::vector<Proposal> result;
  for (const auto leaving : start.events) {
    auto rest = start;
    std::erase(rest.events, leaving);
    for (const auto& next : gram_->best_singles(gram_->with(rest), 0, most)) {
      const auto entering = static_cast<std::size_t>(next.columns[0]);
      if (next.squares > bar || entering == leaving) continue;
      auto& events = result.emplace_back(rest).events;
      events.insert(std::ranges::lower_bound(events, entering), entering);
    }
  }
  return result;
}

}  // namespace catkit
