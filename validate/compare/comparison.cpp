#include "catkit/validate/compare/comparison.hpp"

#include <fmt/core.h>

#include <map>

#include "catkit/base/text.hpp"
#include "catkit/validate/compare/presets.hpp"
#include "catkit/validate/compare/readings.hpp"
#include "catkit/validate/compare/steps.hpp"
#include "catkit/validate/compare/voters.hpp"

namespace catkit {
namespace {

struct GroupKey {
  std::string suite;
  PmuIdentity pmu;
  std::vector<std::string> events;  ///< of a table, which names no PMU
  std::string table_suite;

  auto operator<=>(const GroupKey&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is implicit
};

GroupKey group_key(const Node& node, const LoadOptions& options) {
  const auto& header = node.header;
  GroupKey key{header.suite, pmu_identity(header)};
  if (header.source == Origin::imported && options.pmu.empty())
    key.events = texts_of(node.events, &NodeEvent::name);
  return key;
}

/// By a kernel's name, the first table of the suite that it is in.
using TableSuites = std::map<std::string_view, std::string>;

/// Tables that share no kernel have nothing to compare, and each needs its own fits shown.
std::string suite_of_table(const Node& table, TableSuites& suites) {
  const auto shared = std::ranges::find_if(
      table.kernels, [&](const NodeKernel& kernel) { return suites.contains(kernel.name); });
  auto suite = shared == table.kernels.end() ? table.file : suites[shared->name];
  for (const auto& kernel : table.kernels) suites.try_emplace(kernel.name, suite);
  return suite;
}

void name_nodes(const std::vector<Node*>& nodes) {
  std::map<std::string_view, int> recordings;
  for (const auto* node : nodes) ++recordings[node->header.machine.host];
  for (auto* node : nodes) {
    const auto& host = node->header.machine.host;
    node->name = host.empty()            ? node->file
                 : recordings[host] == 1 ? host
                                         : fmt::format("{} ({})", host, node->file);
  }
}

std::vector<NodeGroup> group_nodes(std::vector<Node>& nodes, const LoadOptions& options) {
  std::map<GroupKey, std::vector<Node*>> members;
  TableSuites suites;
  for (auto& node : nodes) {
    auto key = group_key(node, options);
    if (node.header.source == Origin::imported) key.table_suite = suite_of_table(node, suites);
    members[std::move(key)].push_back(&node);
  }
  std::vector<NodeGroup> groups;
  for (auto& [key, list] : members) {
    name_nodes(list);
    std::ranges::sort(list, {}, &Node::name);
    if (list[0]->header.source == Origin::imported) match_run_lengths(list);
    groups.push_back({{list.begin(), list.end()}});
  }
  return groups;
}

/// The nodes that differ least from the rest, the very least first.
std::vector<const Node*> most_typical(const NodeGroup& group, std::span<const EventSurvey> surveys) {
  struct Faults {
    int certain = 0;
    int possible = 0;
    int amid_scatter = 0;  ///< nearly every node has many, which must not drown the others
  };
  std::map<const Node*, Faults> faults;
  for (const auto& difference : group.differences) {
    if (difference.standing != Difference::Standing::odd) continue;
    for (const auto& side : std::span(difference.sides).subspan(1)) {
      for (const auto* node : side.nodes) ++faults[node].certain;
    }
  }
  for (const auto& survey : surveys) {
    for (const auto& gap : survey.gaps) {
      auto& own = faults[group.nodes[gap.node]];
      ++(gap.if_noisy ? own.certain : survey.scattered ? own.amid_scatter : own.possible);
    }
    for (const auto& dropout : survey.dropouts) {
      auto& own = faults[group.nodes[dropout.node]];
      ++(dropout.lost ? own.certain : own.possible);
    }
  }
  auto nodes = group.nodes;
  std::ranges::stable_sort(nodes, {}, [&](const Node* node) {
    const auto& own = faults[node];
    return std::tuple(own.certain, own.possible, own.amid_scatter);
  });
  const int fewest = faults[nodes[0]].certain;
  std::erase_if(nodes, [&](const Node* node) { return faults[node].certain > fewest; });
  return nodes;
}

void fit_on(const Node* node, NodeGroup& group, const LoadOptions& options) {
  group.typical = node;
  group.observations = node->observations(options);
  group.fits = fit_observations(group.observations);
}

void study(NodeGroup& group, const LoadOptions& options) {
  std::vector<EventSurvey> surveys;
  if (group.nodes.size() > 1) {
    compare_machines(group.nodes, group.differences);
    compare_event_lists(group.nodes, group.differences);
    compare_timings(group.nodes, group.differences);
    surveys = survey_readings(group.nodes, options.absolute);
  }
  auto candidates = most_typical(group, surveys);
  fit_on(candidates[0], group, options);
  // A counter can be off by too little to stand out among the events, and by enough to change a formula.
  if (auto others = dissenting_nodes(group, candidates); !others.empty()) {
    candidates = std::move(others);
    fit_on(candidates[0], group, options);
  }
  // One node's wild reading must not make the whole group's verdict approximate.
  if (const auto* steadiest = steadiest_node(group, candidates); steadiest != group.typical)
    fit_on(steadiest, group, options);
  group.explanations = explain_events(group.observations, group.fits, options);
  compare_readings(group.nodes, surveys, group.observations, group.explanations, group.fits, options.absolute,
                   group.differences);
  compare_presets(group, options);
  std::ranges::stable_sort(group.differences, {}, &Difference::kind);
}

/// The group's nodes, parted by the differences on which they are with the first side.
std::vector<NodeGroup> parties_of(const NodeGroup& group, bool singly) {
  std::map<const Node*, std::vector<const Difference*>> dissent;
  for (const auto& difference : group.differences) {
    if (difference.standing == Difference::Standing::remark) continue;
    for (const auto& side : std::span(difference.sides).subspan(1)) {
      for (const auto* node : side.nodes) dissent[node].push_back(&difference);
    }
  }
  std::vector<NodeGroup> parties;
  std::map<std::vector<const Difference*>, std::size_t> places;
  for (const auto* node : dissent.empty() ? NodeList() : NodeList(group.nodes)) {
    const auto [place, added] = places.try_emplace(dissent[node], parties.size());
    (added || singly ? parties.emplace_back() : parties[place->second]).nodes.push_back(node);
  }
  return parties;
}

/// Tables that name no PMU and disagree may be from different CPUs, so none is odd: they get groups of their
/// own, and their differences become remarks.
void add_studied(Comparison& comparison, NodeGroup group, const LoadOptions& options, int partings = 0) {
  constexpr int most_partings = 2;
  study(group, options);
  const bool unnamed = group.typical->header.source == Origin::imported && options.pmu.empty();
  auto parties = unnamed ? parties_of(group, partings == most_partings) : std::vector<NodeGroup>();
  if (parties.empty()) return comparison.groups.push_back(std::move(group));
  comparison.tables_parted = true;
  for (auto& difference : group.differences) {
    // Presets are compared between groups anyway.
    if (partings > 0 || difference.kind == Difference::Kind::preset) continue;
    difference.standing = Difference::Standing::remark;
    comparison.between_groups.push_back(std::move(difference));
  }
  for (auto& party : parties) add_studied(comparison, std::move(party), options, partings + 1);
}

std::vector<OddNode> odd_nodes(const Comparison& comparison) {
  std::map<const Node*, std::vector<std::string>> reasons;
  for (const auto* difference : comparison.differences(Difference::Standing::odd)) {
    const auto& usual = difference->sides[0].text;
    const bool plain = usual == usual_answer || difference->kind == Difference::Kind::preset ||
                       difference->kind == Difference::Kind::event;
    const auto* who = difference->kind == Difference::Kind::source ? "; others have " : "; most have ";
    for (const auto& side : std::span(difference->sides).subspan(1)) {
      for (const auto* node : side.nodes)
        reasons[node].push_back(
            fmt::format("{}: {}{}", difference->subject, side.text, plain ? "" : who + usual));
    }
  }
  auto odd = transformed(reasons, [](const auto& entry) { return OddNode{entry.first, entry.second}; });
  std::ranges::stable_sort(odd, {}, [](const OddNode& each) { return each.node->name; });
  return odd;
}

}  // namespace

std::string title_of(const NodeGroup& group) {
  const auto& header = group.typical->header;
  if (header.source == Origin::imported)
    return group.nodes.size() == 1 ? group.typical->name : "tables like " + group.typical->name;
  const auto& core_type = header.machine.core_type;
  return fmt::format(
      "{} on {}{}", header.suite,
      header.source == Origin::hardware ? header.pmu : header.pmu + " " + header.machine.cpu_id,
      core_type.empty() ? "" : " (" + core_type + ")");
}

std::vector<const Difference*> Comparison::differences(Difference::Standing standing) const {
  std::vector<const Difference*> found;
  const auto add = [&](const std::vector<Difference>& all) {
    for (const auto& each : all) {
      if (each.standing == standing) found.push_back(&each);
    }
  };
  for (const auto& group : groups) add(group.differences);
  add(between_groups);
  return found;
}

std::size_t Comparison::compared() const {
  std::size_t total = 0;
  for (const auto& group : groups) total += group.nodes.size() > 1 ? group.nodes.size() : 0;
  return total - uncompared.size();
}

bool Comparison::inconclusive() const { return !uncompared.empty() && !differs(); }

bool Comparison::differs() const {
  return !odd.empty() || !differences(Difference::Standing::undecided).empty();
}

Comparison compare_files(std::span<const std::string> files, const LoadOptions& options,
                         std::vector<UnreadableInput> unreadable) {
  Comparison comparison;
  comparison.options = options;
  comparison.nodes = read_nodes(files, options, unreadable);
  comparison.unreadable = std::move(unreadable);
  for (auto& group : group_nodes(comparison.nodes, options))
    add_studied(comparison, std::move(group), options);
  std::ranges::stable_sort(comparison.groups, std::greater{},
                           [](const NodeGroup& group) { return group.nodes.size(); });
  std::ranges::move(compare_groups(comparison.groups), std::back_inserter(comparison.between_groups));
  comparison.odd = odd_nodes(comparison);
  for (const auto& group : comparison.groups)
    std::ranges::copy(uncompared_nodes(group.nodes), std::back_inserter(comparison.uncompared));
  return comparison;
}

}  // namespace catkit
