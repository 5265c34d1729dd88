// Compares groups of nodes with each other.
#include <fmt/core.h>

#include <map>
#include <set>

#include "catkit/base/wording.hpp"
#include "catkit/validate/compare/presets.hpp"
#include "catkit/validate/compare/steps.hpp"
#include "catkit/validate/compare/voters.hpp"
#include "catkit/validate/summary/fit_summary.hpp"

namespace catkit {
namespace {

using GroupList = std::vector<const NodeGroup*>;

std::string counters_text(const NodeGroup& group) {
  const auto& header = group.typical->header;
  if (header.source == Origin::hardware) return "the PMU " + header.pmu;
  const auto source = name_of(header.source);
  return fmt::format("the source \"{}\"{} on {}", source, header.pmu == source ? "" : " as " + header.pmu,
                     header.machine.cpu_id);
}

using GroupVotes = std::map<const NodeGroup*, std::size_t>;

GroupVotes votes_in(const GroupList& suite) {
  std::vector<const Node*> nodes;
  for (const auto* group : suite) nodes.insert(nodes.end(), group->nodes.begin(), group->nodes.end());
  const Voters voters(nodes);
  GroupVotes votes;
  std::size_t next = 0;
  for (const auto* group : suite) {
    std::set<std::size_t> own;
    for (std::size_t i = 0; i < group->nodes.size(); ++i) own.insert(voters.of(next++));
    votes[group] = own.size();
  }
  return votes;
}

/// The group that this one's nodes would be in, were they like their kind. It can be their own.
const NodeGroup* home_of(const NodeGroup* group, const GroupList& suite, const GroupVotes& votes) {
  const auto& header = group->typical->header;
  auto kind = suite;
  std::erase_if(kind, [&](const NodeGroup* other) {
    return other->typical->header.machine.cpu_id != header.machine.cpu_id;
  });
  const auto counting = std::ranges::find(
      kind, Origin::hardware, [](const NodeGroup* other) { return other->typical->header.source; });
  const auto* home = counting != kind.end() ? *counting : kind[0];
  return kind.size() == 1 && votes.at(group) == 1 && votes.at(suite[0]) > 1 ? suite[0] : home;
}

/// A node whose PMU is hidden falls back to a stand-in, and so leaves the group that would show it up,
/// however many others do. Several nodes with another CPU or PMU are a second kind of node, and a hybrid CPU
/// is in two groups by right.
void find_strays(GroupList suite, std::vector<Difference>& differences) {
  const auto votes = votes_in(suite);
  std::ranges::stable_sort(suite, std::greater{}, [&](const NodeGroup* group) { return votes.at(group); });
  for (const auto* group : suite) {
    const auto* home = home_of(group, suite, votes);
    const auto& header = group->typical->header;
    const auto& usual = home->typical->header;
    if (home == group || header.source == Origin::imported) continue;
    const bool same_source = header.source == usual.source;
    if (same_source && header.machine.cpu_id == usual.machine.cpu_id &&
        header.machine.core_type != usual.machine.core_type)
      continue;
    const bool lost = !same_source && usual.source == Origin::hardware;
    const bool outnumbered = votes.at(home) > votes.at(group);
    // One host may well have been measured in both ways.
    std::set<std::string_view> hosts;
    for (const auto* node : home->nodes) hosts.insert(node->header.machine.host);
    auto strays = group->nodes;
    std::erase_if(strays, [&](const Node* node) {
      return (hosts.size() > 1 || !outnumbered) && hosts.contains(node->header.machine.host);
    });
    if (strays.empty()) continue;
    auto text = counters_text(*group);
    if (const auto why = header.machine.facts.find("no_pmu_because");
        lost && why != header.machine.facts.end())
      text += ", because " + why->second;
    const bool odd = lost || (outnumbered && (!same_source || votes.at(group) == 1));
    differences.push_back({Difference::Kind::source,
                           "counters for " + header.suite,
                           odd ? Difference::Standing::odd : Difference::Standing::remark,
                           {{counters_text(*home), home->nodes}, {text, std::move(strays)}}});
  }
}

/// A run that died leaves no recording to be odd. But a suite can be meant for some hosts only.
void find_absent_hosts(const std::map<std::string, GroupList>& suites, std::vector<Difference>& differences) {
  using HostNodes = std::map<std::string_view, const Node*>;
  HostNodes all;
  std::map<std::string, HostNodes> by_suite;
  for (const auto& [name, suite] : suites) {
    for (const auto* group : suite) {
      for (const auto* node : group->nodes) {
        const auto& host = node->header.machine.host;
        if (host.empty()) continue;
        all.try_emplace(host, node);
        by_suite[name].try_emplace(host, node);
      }
    }
  }
  for (const auto& [name, hosts] : by_suite) {
    if (hosts.size() == all.size()) continue;
    Difference::Side present{"has a recording"};
    Difference::Side absent{"has no recording"};
    for (const auto& [host, node] : hosts) present.nodes.push_back(node);
    for (const auto& [host, node] : all) {
      if (!hosts.contains(host)) absent.nodes.push_back(node);
    }
    differences.push_back({Difference::Kind::kernels,
                           "hosts that ran " + name,
                           Difference::Standing::remark,
                           {std::move(present), std::move(absent)}});
  }
}

/// By subject, what each group says.
using GroupAnswers = std::map<std::string, std::vector<std::pair<const NodeGroup*, std::string>>>;

void remark_on(Difference::Kind kind, const GroupAnswers& all, std::vector<Difference>& differences) {
  for (const auto& [subject, answers] : all) {
    const auto& first = answers[0].second;
    if (std::ranges::all_of(answers, [&](const auto& answer) { return answer.second == first; })) continue;
    auto& sides = differences.emplace_back(Difference{kind, subject}).sides;
    for (const auto& [group, text] : answers)
      sides.push_back({fmt::format("{}: {}", title_of(*group), text), group->nodes});
  }
}

void compare_events_of(const GroupList& suite, std::vector<Difference>& differences) {
  GroupAnswers meanings;
  GroupAnswers lists;
  std::map<std::string_view, std::size_t> holders;
  for (const auto* group : suite) {
    for (const auto& event : group->typical->events) ++holders[event.name];
  }
  for (const auto* group : suite) {
    std::vector<std::string> own;
    for (const auto& each : group->explanations) {
      if (holders[each.event] < suite.size()) own.push_back(each.event);
      if (!each.terms.empty() || each.kind == Explanation::Kind::silent)
        meanings[each.event].emplace_back(group, sentence_for(each));
    }
    lists["events that not every group has"].emplace_back(
        group, own.empty() ? "none" : fmt::format("{}: {}", count_of(own.size(), "event"), first_few(own)));
  }
  remark_on(Difference::Kind::event, lists, differences);
  remark_on(Difference::Kind::event, meanings, differences);
}

}  // namespace

std::vector<Difference> compare_groups(std::span<const NodeGroup> groups) {
  std::map<std::string, GroupList> suites;
  // Two stand-ins for different suites are bound to differ.
  std::map<std::string, GroupAnswers> presets;
  for (const auto& group : groups) {
    const auto& header = group.typical->header;
    suites[header.suite].push_back(&group);
    auto& peers = presets[may_be_pmu(header.source) ? "" : header.suite];
    for (const auto& fit : group.fits) peers[label_of(fit)].emplace_back(&group, outcome_text(fit));
  }
  std::vector<Difference> differences;
  for (const auto& [name, suite] : suites) find_strays(suite, differences);
  find_absent_hosts(suites, differences);
  for (const auto& [name, peers] : presets) remark_on(Difference::Kind::preset, peers, differences);
  for (const auto& [name, suite] : suites) compare_events_of(suite, differences);
  return differences;
}

}  // namespace catkit
