#include "catkit/validate/compare/presets.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_map>

#include "catkit/validate/fit/judgement.hpp"
#include "catkit/validate/fit/parallel.hpp"
#include "catkit/validate/fit/wording.hpp"
#include "catkit/validate/report/fit_summary.hpp"

namespace catkit {
namespace {

/// A search takes far longer than reading a file does.
constexpr std::size_t most_searched = 8;

/// Core rows of the typical node, by NodeKernel::identity.
using ReplayedRows = std::unordered_map<std::size_t, JudgedRow>;

/// What became of the typical node's formula on another node.
struct Replay {
  enum class Result { holds, doubtful, fails } result = Result::holds;
  std::string text;
  std::size_t flaws = 0;  ///< rows that it misses, or that have no steady reading
};

Replay replay(const Node& node, const Fit& fit, const ReplayedRows& replayed) {
  std::vector<const NodeEvent*> events;
  for (const auto& term : fit.terms) {
    events.push_back(node.event(term.name));
    if (events.back() == nullptr)
      return {Replay::Result::fails, "the formula lacks " + term.name, replayed.size()};
  }
  std::vector<std::string> missed;
  std::size_t judged = 0;
  std::size_t gross = 0;
  std::size_t exercised = 0;
  std::size_t unsteady = 0;
  for (std::size_t row = 0; row < node.kernels.size(); ++row) {
    const auto known = replayed.find(node.kernels[row].identity);
    if (known == replayed.end()) continue;
    double sum = 0;
    double doubt = 0;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const auto [value, spread] = events[i]->at(row);
      sum += fit.terms[i].weight * value.get();
      doubt += std::abs(fit.terms[i].weight) * (spread.get() + ShortCount::precision * value.get());
    }
    const auto& expectation = known->second;
    if (std::isnan(sum) && expectation.exercised()) ++unsteady;
    if (std::isnan(sum)) continue;
    ++judged;
    if (expectation.exercised()) ++exercised;
    const double excess = (std::abs(sum - expectation.expected) - doubt) / expectation.allowed;
    if (excess > 1) missed.push_back(node.kernels[row].name);
    if (excess > 2) ++gross;
  }
  const auto flaws = replayed.size() - judged + missed.size();
  if (missed.empty() && exercised > 0) return {.flaws = flaws};
  if (missed.empty()) {
    // A counter that never settles cannot be used, whatever it would count. Other kernels are no such fault.
    const bool fails = fit.verdict == Verdict::verified && unsteady >= 3 && !node.disturbed();
    return {fails ? Replay::Result::fails : Replay::Result::doubtful,
            "no steady readings to judge the formula by", flaws};
  }
  // One wild row, or a few just past the tolerance, are what a healthy node shows now and then.
  const std::size_t too_many = std::max(std::clamp<std::size_t>(exercised, 2, 3), replayed.size() / 50);
  const bool fails = node.exact() || gross >= too_many;
  return {fails ? Replay::Result::fails : Replay::Result::doubtful,
          fmt::format("the formula is wrong on {}: {}", count_of(missed.size(), "kernel"), first_few(missed)),
          flaws};
}

/// Whether to judge a formula also on the rows where it did not agree on the typical node.
enum class ReplayOn { agreeing_rows, all_rows };

std::vector<Replay> replay_on_all(const NodeGroup& group, const Fit& fit, ReplayOn rows) {
  std::vector<Replay> replays(group.nodes.size());
  if (fit.terms.empty()) return replays;
  const auto& observations = group.observations;
  ReplayedRows replayed;
  for (const auto& row :
       judge(observations, *find_quantity(observations, fit.quantity), Formula::sum(fit.terms)).rows) {
    if (row.core && (rows == ReplayOn::all_rows || row.outcome == Outcome::agrees))
      replayed[group.typical->kernels.at(row.row).identity] = row;
  }
  for (std::size_t i = 0; i < replays.size(); ++i) replays[i] = replay(*group.nodes[i], fit, replayed);
  return replays;
}

/// The nodes whose events or kernels are not the typical node's.
std::set<const Node*> unlike_typical(const NodeGroup& group) {
  std::set<const Node*> nodes;
  for (const auto& difference : group.differences) {
    if (difference.kind != Difference::Kind::event && difference.kind != Difference::Kind::kernels) continue;
    for (const auto& side : difference.sides) {
      if (std::ranges::count(side.nodes, group.typical) == 0)
        nodes.insert(side.nodes.begin(), side.nodes.end());
    }
  }
  return nodes;
}

/// Per node, its own fits; none for a node that was not searched.
std::vector<std::vector<Fit>> own_fits(const NodeGroup& group, const std::set<const Node*>& suspects,
                                       const LoadOptions& options) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < group.nodes.size() && chosen.size() < most_searched; ++i) {
    const auto* node = group.nodes[i];
    if (node != group.typical && (group.nodes.size() <= most_searched || suspects.contains(node)))
      chosen.push_back(i);
  }
  std::vector<std::vector<Fit>> fits(group.nodes.size());
  for_each_index(chosen.size(), [&](std::size_t i) {
    fits[chosen[i]] = fit_observations(group.nodes[chosen[i]]->observations(options));
  });
  return fits;
}

/// A watchdog that holds a counter can keep a formula's events from fitting on the PMU at once.
Ballot counted_together(NodeList nodes, const Fit& fit) {
  Ballot ballot{Difference::Kind::preset, label_of(fit) + " as one group"};
  for (const auto* node : nodes) {
    auto& answer = ballot.answers.emplace_back();
    for (const auto& recount : node->header.recounts) {
      if (recount.quantity == fit.quantity && std::ranges::is_permutation(recount.terms, fit.terms))
        answer =
            recount.together ? "its events can be counted together" : "its events cannot be counted together";
    }
  }
  return ballot;
}

}  // namespace

std::string outcome_text(const Fit& fit) {
  return std::string(name_of(fit.verdict)) + (fit.terms.empty() ? "" : ": " + Formula::sum(fit.terms).text());
}

std::vector<const Node*> dissenting_nodes(const NodeGroup& group, NodeList candidates) {
  for (const auto& fit : group.fits) {
    const auto replays = replay_on_all(group, fit, ReplayOn::agreeing_rows);
    std::set<const Node*> against;
    for (std::size_t i = 0; i < replays.size(); ++i) {
      if (replays[i].result != Replay::Result::holds) against.insert(group.nodes[i]);
    }
    if (2 * against.size() <= replays.size()) continue;
    std::vector<const Node*> nodes;
    std::ranges::copy_if(candidates, std::back_inserter(nodes),
                         [&](const Node* node) { return against.contains(node); });
    if (!nodes.empty()) return nodes;
  }
  return {};
}

const Node* steadiest_node(const NodeGroup& group, NodeList candidates) {
  std::map<const Node*, std::size_t> flaws;
  for (const auto& fit : group.fits) {
    const auto replays = replay_on_all(group, fit, ReplayOn::all_rows);
    for (std::size_t i = 0; i < replays.size(); ++i) flaws[group.nodes[i]] += replays[i].flaws;
  }
  return *std::ranges::min_element(candidates, {}, [&](const Node* node) { return flaws[node]; });
}

void compare_presets(NodeGroup& group, const LoadOptions& options) {
  const auto& nodes = group.nodes;
  const auto unlike = unlike_typical(group);
  auto suspects = unlike;
  std::vector<std::vector<Replay>> replays;
  for (const auto& fit : group.fits) {
    replays.push_back(replay_on_all(group, fit, ReplayOn::agreeing_rows));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (replays.back()[i].result == Replay::Result::fails) suspects.insert(nodes[i]);
    }
  }
  const auto searched = own_fits(group, suspects, options);

  for (std::size_t f = 0; f < group.fits.size(); ++f) {
    const auto& fit = group.fits[f];
    Ballot firm{Difference::Kind::preset, label_of(fit), std::vector(nodes.size(), outcome_text(fit))};
    auto weak = firm;
    weak.harmless = true;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      auto [result, text, flaws] = replays[f][i];
      const auto own = std::ranges::find(searched[i], fit.quantity, &Fit::quantity);
      if (own != searched[i].end() && result != Replay::Result::holds) {
        text += "; by itself " + outcome_text(*own);
      } else if (own != searched[i].end() && own->verdict != fit.verdict) {
        // Unless other readings gave it another formula, noise has tipped the verdict.
        const bool caused = unlike.contains(nodes[i]) && own->terms != fit.terms;
        result = nodes[i]->exact() || caused ? Replay::Result::fails : Replay::Result::doubtful;
        text = outcome_text(*own);
      }
      if (result == Replay::Result::fails) firm.answers[i] = text;
      if (result != Replay::Result::holds) weak.answers[i] = result == Replay::Result::doubtful ? text : "";
    }
    group.holds_on.push_back(
        fit.terms.empty() ? 0 : std::ranges::count(replays[f], Replay::Result::holds, &Replay::result));
    vote(nodes, firm, group.differences);
    vote(nodes, weak, group.differences);
    vote(nodes, counted_together(nodes, fit), group.differences);
  }
}

}  // namespace catkit
