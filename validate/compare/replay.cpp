#include "catkit/validate/compare/replay.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "catkit/base/wording.hpp"
#include "catkit/validate/compare/readings.hpp"
#include "catkit/validate/compare/steadiness.hpp"
#include "catkit/validate/observations/judgement.hpp"

namespace catkit {
namespace {

/// Core rows of the typical node, by NodeKernel::identity.
using ReplayedRows = std::unordered_map<std::size_t, JudgedRow>;

struct RowTally {
  Steadiness all;
  Steadiness exercised;
  std::vector<std::string> missed;
  std::size_t gross = 0;  ///< misses by twice the tolerance
};

RowTally tally_replayed(const Node& node, const Fit& fit, std::span<const NodeEvent* const> events,
                        const ReplayedRows& replayed) {
  RowTally tally;
  for (std::size_t row = 0; row < node.kernels.size(); ++row) {
    const auto known = replayed.find(node.kernels[row].identity);
    if (known == replayed.end()) continue;
    double sum = 0;
    double rounding = 0;
    double doubt = 0;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const auto [value, spread] = events[i]->at(row);
      sum += fit.terms[i].weight * value.get();
      rounding += std::abs(fit.terms[i].weight) * ShortCount::precision * value.get();
      doubt += std::abs(fit.terms[i].weight) * spread.get();
    }
    const auto& expectation = known->second;
    const double difference = sum - expectation.expected;
    const auto outcome = outcome_of(difference, expectation.allowed + rounding, doubt);
    const bool steady = outcome == Outcome::agrees || outcome == Outcome::misses;
    tally.all.add(steady);
    if (expectation.exercised()) tally.exercised.add(steady);
    if (outcome == Outcome::misses) tally.missed.push_back(node.kernels[row].name);
    if (outcome_of(difference, 2 * expectation.allowed + rounding, doubt) == Outcome::misses) ++tally.gross;
  }
  return tally;
}

Replay replay_rows(const Node& node, const Fit& fit, const ReplayedRows& replayed) {
  using enum Replay::Result;
  std::vector<const NodeEvent*> events;
  for (const auto& term : fit.terms) {
    events.push_back(node.event(term.name));
    if (events.back() == nullptr)
      return {node.dropped(term.name) != nullptr ? unusable : fails, "the formula lacks " + term.name,
              replayed.size()};
  }
  const auto [all, exercised, missed, gross] = tally_replayed(node, fit, events, replayed);
  const auto flaws = replayed.size() - (all.kernels - all.unsteady) + missed.size();
  const auto steadiness = worse_of(all, exercised);
  const auto judged = exercised.kernels - exercised.unsteady;
  // One wild row, or a few just past the tolerance, are what a healthy node shows now and then.
  const std::size_t too_many = std::max(std::clamp<std::size_t>(judged, 2, 3), replayed.size() / 50);
  const bool wrong = !missed.empty() && (node.exact() || gross >= too_many);
  if (wrong || (!missed.empty() && !steadiness.lost())) {
    return {
        wrong ? fails : doubtful,
        fmt::format("the formula is wrong on {}: {}", count_of(missed.size(), "kernel"), first_few(missed)),
        flaws};
  }
  if (!steadiness.good()) {
    const bool fault = steadiness.lost() && fit.verdict == Verdict::verified && !node.disturbed();
    return {fault ? unusable : unjudged,
            fmt::format("no steady readings to judge the formula by on {} of {}", steadiness.unsteady,
                        count_of(steadiness.kernels, "kernel")),
            flaws};
  }
  if (judged == 0 || 2 * all.kernels < replayed.size())
    return {unjudged, "too few kernels like the typical node's to judge the formula by", flaws};
  return {.flaws = flaws};
}

/// Events that are right when counted apart can still be wrong together.
void apply_recount(Replay& replay, const Node& node, const Fit& fit, const Quantity& quantity,
                   std::size_t rows) {
  using enum Replay::Result;
  const auto* recount = recount_of(node, fit);
  if (recount == nullptr || !recount->together || recount->agrees) return;
  replay.flaws += rows;
  // A recount keeps only its largest error, which for a noisy quantity can be one wild reading's.
  const bool gross =
      recount->error > 2 * quantity.tolerance.relative && is_exact(quantity) && !node.disturbed();
  if (replay.result == fails || replay.result == unusable || (!gross && replay.result != holds)) return;
  replay.result = gross ? unusable : doubtful;
  replay.text =
      fmt::format("the formula is {} when its events are counted together",
                  gross ? fmt::format("off by {:.3g}%", 100 * *recount->error) : "outside the tolerance");
}

}  // namespace

std::vector<Replay> replay_on_all(const NodeGroup& group, const Fit& fit, ReplayOn rows) {
  std::vector<Replay> replays(group.nodes.size());
  if (fit.terms.empty()) return replays;
  const auto& quantity = *find_quantity(group.observations, fit.quantity);
  ReplayedRows replayed;
  for (auto row : judge(group.observations, quantity, Formula::sum(fit.terms)).rows) {
    if (!row.core || (rows == ReplayOn::agreeing_rows && row.outcome != Outcome::agrees)) continue;
    const auto& kernel = group.typical->kernels.at(row.row);
    row.expected *= kernel.scale;
    row.allowed *= kernel.scale;
    replayed[kernel.identity] = row;
  }
  for (std::size_t i = 0; i < replays.size(); ++i) {
    replays[i] = replay_rows(*group.nodes[i], fit, replayed);
    apply_recount(replays[i], *group.nodes[i], fit, quantity, replayed.size());
  }
  return replays;
}

const Recount* recount_of(const Node& node, const Fit& fit) {
  const Recount* last = nullptr;
  for (const auto& recount : node.header.recounts) {
    if (recount.quantity == fit.quantity && std::ranges::is_permutation(recount.terms, fit.terms))
      last = &recount;
  }
  return last;
}

}  // namespace catkit
