#include "catkit/validate/fit/selection.hpp"

#include <algorithm>
#include <numeric>

namespace catkit {
namespace {

using Eigen::Index;

constexpr std::size_t beam_width = 4;
constexpr std::size_t beam_depth = most_terms + 4;

void append_proposals(std::vector<Proposal>& list, const std::vector<Proposal>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

std::vector<Proposal> grow_from(Gram& gram, const ColumnSet& root, std::size_t most_aside) {
  std::vector<Proposal> result;
  std::vector<ColumnSet> beam{root};
  const auto fits = [&](const ColumnSet& selection) { return gram.fits(selection); };
  for (std::size_t depth = 1; depth <= gram.room(); ++depth) {
    auto wider = gram.widen(beam, most_aside, depth <= beam_depth ? beam_width : 1);
    if (wider.empty()) break;
    beam = std::move(wider);
    if (std::ranges::any_of(beam, fits)) break;
    // Where nothing fits, a short formula that misses some rows may be the best there is.
    if (most_aside == 0 && depth > 1) continue;
    for (const auto& selection : std::span(beam).first(depth <= 3 ? beam.size() : depth % 4 == 0 ? 1 : 0)) {
      append_proposals(result, gram.prune(selection));
    }
  }
  for (const auto& selection : beam) append_proposals(result, gram.prune(selection));
  return result;
}

}  // namespace

bool comes_near(Gram& gram, std::vector<Proposal>& path) {
  // The whole search is quick for a few events, and pairs are not tried among very many.
  if (gram.events() <= static_cast<Index>(most_terms) || gram.events() > most_for_all_pairs) return true;
  const double near = std::max(gram.noise(), gram.root().squares / 5);
  auto selection = gram.root();
  for (std::size_t step = 1; step <= 2 * most_terms && selection.squares > near; ++step) {
    for (const auto& next : gram.best_singles(selection, 0, 1))
      selection = gram.with(std::move(selection), next.columns);
    if (most_terms % step == 0 && !selection.chosen.empty())
      path.push_back(gram.proposal_of(selection.chosen));
  }
  if (selection.squares <= near) return true;
  const auto triples = gram.best_triples(gram.best_pairs(gram.root(), 1), 1);
  return !triples.empty() && triples[0].squares <= near;
}

std::vector<Proposal> grow(Gram& gram, std::size_t most_aside) {
  return grow_from(gram, gram.root(), most_aside);
}

std::vector<Proposal> look_past_copies(Gram& gram) {
  auto root = gram.root();
  std::vector<Index> others;
  for (Index j = 0; j < gram.events(); ++j) {
    if (root.overlaps[j] * root.overlaps[j] > 0.95 * root.squares)
      root.lengths[j] = 0;
    else
      others.push_back(j);
  }
  if (others.empty() || std::ssize(others) + 2 > gram.events()) return {};
  auto result = grow_from(gram, root, 0);
  append_proposals(result, gram.prune(gram.weightiest(others, {}, gram.room() / 2)));
  return result;
}

std::vector<Proposal> combine(Gram& gram) {
  constexpr std::size_t kept = 6;
  const auto pairs = gram.best_pairs(gram.root(), kept);
  const auto triples = gram.best_triples(pairs, kept);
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
    const auto best = size == 0 ? triples : gram.best_pairs(selection, 1);
    if (!best.empty()) selection = gram.with(std::move(selection), best[0].columns);
    if (selection.chosen.size() == size) break;
  }
  append_proposals(result, gram.prune(selection));
  return result;
}

std::vector<Proposal> narrow(Gram& gram, const std::vector<std::size_t>& aside) {
  std::vector<Index> events(gram.events());
  std::iota(events.begin(), events.end(), 0);
  return gram.prune(gram.deepened(gram.weightiest(events, aside, gram.room() / 2), gram.room()));
}

std::vector<Proposal> rebuild(Gram& gram, const Proposal& start) {
  const auto size = start.events.size() + start.aside.size();
  const auto deep = gram.deepened(gram.with(start), std::min(gram.room(), size + most_terms));
  std::vector<Index> spanned;
  for (Index j = 0; j < gram.events(); ++j) {
    if (deep.lengths[j] < alike && gram.root().lengths[j] > 0) spanned.push_back(j);
  }
  auto result = gram.prune(deep);
  if (spanned.size() <= deep.chosen.size() - std::min(deep.chosen.size(), start.aside.size())) return result;
  for (const auto& fresh :
       {gram.weightiest(spanned, start.aside, start.events.size()), gram.plainest(spanned, start.aside)}) {
    append_proposals(result, gram.prune(gram.deepened(fresh, deep.chosen.size() + 2)));
  }
  return result;
}

std::vector<Proposal> exchange_events(Gram& gram, const Proposal& start) {
  const double bar = std::max(gram.noise(), 1.5 * gram.with(start).squares);
  const std::size_t most = 8 + 32 / start.events.size();
  std::vector<Proposal> result;
  for (const auto leaving : start.events) {
    auto rest = start;
    std::erase(rest.events, leaving);
    for (const auto& next : gram.best_singles(gram.with(rest), 0, most)) {
      const auto entering = static_cast<std::size_t>(next.columns[0]);
      if (next.squares > bar || entering == leaving) continue;
      auto& events = result.emplace_back(rest).events;
      events.insert(std::ranges::lower_bound(events, entering), entering);
    }
  }
  return result;
}

}  // namespace catkit
