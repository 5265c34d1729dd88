#include "catkit/validate/compare/presets.hpp"

#include <map>
#include <numeric>
#include <set>

#include "catkit/base/parallel.hpp"
#include "catkit/validate/compare/replay.hpp"
#include "catkit/validate/compare/steadiness.hpp"
#include "catkit/validate/compare/voters.hpp"
#include "catkit/validate/summary/fit_summary.hpp"

namespace catkit {
namespace {

/// A search takes far longer than reading a file does.
constexpr std::size_t most_searched = 8;

/// The nodes whose events or kernels are not the typical node's.
std::set<const Node*> unlike_typical(const NodeGroup& group) {
  std::set<const Node*> nodes;
  for (const auto& difference : group.differences) {
    if (difference.kind != Difference::Kind::event && difference.kind != Difference::Kind::kernels) continue;
    if (difference.standing == Difference::Standing::remark) continue;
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
    const auto* recount = recount_of(*node, fit);
    ballot.answers.emplace_back(recount == nullptr  ? ""
                                : recount->together ? "its events can be counted together"
                                                    : "its events cannot be counted together");
  }
  return ballot;
}

/// Whether a node's own formula needs an event that the typical node failed to count.
bool beyond_typical(const NodeGroup& group, const Fit& own) {
  return std::ranges::any_of(own.terms, [&](const Term& term) {
    const auto* event = group.typical->event(term.name);
    if (event == nullptr) return group.typical->dropped(term.name) != nullptr;
    Steadiness steadiness;
    for (const auto& reading : event->readings) steadiness.add(!std::isnan(reading.value.get()));
    return steadiness.poor();
  });
}

}  // namespace

std::string outcome_text(const Fit& fit) {
  return std::string(name_of(fit.verdict)) + (fit.terms.empty() ? "" : ": " + Formula::sum(fit.terms).text());
}

std::vector<const Node*> dissenting_nodes(const NodeGroup& group, NodeList candidates) {
  const Voters voters(group.nodes);
  for (const auto& fit : group.fits) {
    const auto replays = replay_on_all(group, fit, ReplayOn::agreeing_rows);
    std::vector<bool> judged(replays.size());
    for (std::size_t i = 0; i < replays.size(); ++i) judged[i] = replays[i].judged();
    const auto shares = voters.shares(judged);
    std::set<const Node*> against;
    double votes = 0;
    for (std::size_t i = 0; i < replays.size(); ++i) {
      if (!judged[i] || replays[i].result == Replay::Result::holds) continue;
      against.insert(group.nodes[i]);
      votes += shares[i];
    }
    if (!is_majority(votes, std::reduce(shares.begin(), shares.end()))) continue;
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
  using enum Replay::Result;
  const auto& nodes = group.nodes;
  const auto unlike = unlike_typical(group);
  auto suspects = unlike;
  std::vector<std::vector<Replay>> replays;
  for (const auto& fit : group.fits) {
    replays.push_back(replay_on_all(group, fit, ReplayOn::agreeing_rows));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const auto result = replays.back()[i].result;
      if (result == fails || result == unusable) suspects.insert(nodes[i]);
    }
  }
  const auto searched = own_fits(group, suspects, options);

  for (std::size_t f = 0; f < group.fits.size(); ++f) {
    const auto& fit = group.fits[f];
    Ballot firm{Difference::Kind::preset, label_of(fit), std::vector(nodes.size(), outcome_text(fit))};
    auto weak = firm;
    weak.harmless = true;
    auto usable = firm;
    usable.sound = outcome_text(fit);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      auto [result, text, flaws] = replays[f][i];
      const auto own = std::ranges::find(searched[i], fit.quantity, &Fit::quantity);
      if (own != searched[i].end() && result != holds) {
        text += "; by itself " + outcome_text(*own);
      } else if (own != searched[i].end() && own->verdict != fit.verdict) {
        // Unless other readings gave it another formula, noise has tipped the verdict.
        const bool caused = unlike.contains(nodes[i]) && own->terms != fit.terms;
        result = (nodes[i]->exact() || caused) && !beyond_typical(group, *own) ? fails : doubtful;
        text = outcome_text(*own);
      }
      if (result == holds) continue;
      if (result != doubtful) firm.answers[i] = result == fails ? text : "";
      usable.answers[i] = result == unusable ? text : "";
      weak.answers[i] = result == doubtful || result == unjudged ? text : "";
    }
    group.holds_on.push_back(fit.terms.empty() ? 0 : std::ranges::count(replays[f], holds, &Replay::result));
    vote(nodes, firm, group.differences);
    vote(nodes, usable, group.differences);
    vote(nodes, weak, group.differences);
    vote(nodes, counted_together(nodes, fit), group.differences);
  }
}

}  // namespace catkit
