// Compares what nodes are, apart from what their counters read.
#include <fmt/core.h>

#include <functional>
#include <map>
#include <set>

#include "catkit/base/wording.hpp"
#include "catkit/validate/compare/steps.hpp"
#include "catkit/validate/compare/voters.hpp"

namespace catkit {
namespace {

using NamedTexts = std::map<std::string, std::string>;

/// A ballot for each name that `describe_node` gives for any node. A node with no names at all abstains.
void vote_on_each(NodeList nodes, NamedTexts (*describe_node)(const Recording&), bool harmless,
                  std::vector<Difference>& differences) {
  std::map<std::string, Ballot> ballots;
  std::vector<bool> described(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (auto& [name, text] : describe_node(nodes[i]->header)) {
      ballots[name].answers.resize(nodes.size());
      ballots[name].answers[i] = std::move(text);
      described[i] = true;
    }
  }
  for (auto& [name, ballot] : ballots) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (described[i] && ballot.answers[i].empty()) ballot.answers[i] = "none";
    }
    ballot.subject = name;
    ballot.harmless = harmless;
    vote(nodes, ballot, differences);
  }
}

NamedTexts identity_of(const Recording& recording) {
  const auto& machine = recording.machine;
  auto texts = machine.conditions;
  texts["CPU"] = fmt::format("{} ({})", machine.cpu_name, machine.cpu_id);
  texts["hypervisor"] = machine.hypervisor;
  texts["run"] = recording.interrupted ? "interrupted" : "complete";
  return texts;
}

NamedTexts topology_of(const Recording& recording) {
  NamedTexts texts;
  if (!recording.machine.topology) return texts;
  for (const auto& [part, text] : describe(*recording.machine.topology)) {
    auto& all = texts["topology: " + part];
    all += (all.empty() ? "" : "; ") + text;
  }
  return texts;
}

/// These can explain a difference, but are none by themselves.
NamedTexts settings_of(const Recording& recording) {
  NamedTexts texts;
  for (const auto& [name, version] : recording.versions) texts["version of " + name] = version;
  for (const auto* name : {"nmi_watchdog", "perf_event_paranoid", "page_bytes", "huge_page_bytes"}) {
    const auto fact = recording.machine.facts.find(name);
    if (fact != recording.machine.facts.end()) texts.insert(*fact);
  }
  return texts;
}

/// Each node answers with how many names its `list` has, and which of them are not the usual ones.
template <typename List, typename Name>
Ballot list_ballot(NodeList nodes, Ballot ballot, List list, Name name_of_item) {
  std::vector<std::set<std::string_view>> ran(nodes.size());
  const Voters voters(nodes);
  const auto shares = voters.shares(std::vector(nodes.size(), true));
  std::map<std::string_view, std::pair<std::size_t, double>> runs;  // nodes, and their votes
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& item : nodes[i]->*list) {
      const std::string_view name = std::invoke(name_of_item, item);
      if (!ran[i].insert(name).second) continue;
      auto& [count, votes] = runs[name];
      ++count;
      votes += shares[i];
    }
  }
  std::erase_if(runs, [&](const auto& entry) { return entry.second.first == nodes.size(); });
  for (const auto& names : ran) {
    std::vector<std::string> lacking;
    std::vector<std::string> extra;
    for (const auto& [name, run] : runs) {
      const bool usual = !is_majority(voters.count() - run.second, voters.count());
      if (usual != names.contains(name)) (usual ? lacking : extra).emplace_back(name);
    }
    auto& answer = ballot.answers.emplace_back(std::to_string(names.size()));
    if (!lacking.empty()) answer += ", without " + first_few(lacking);
    if (!extra.empty()) answer += ", with " + first_few(extra);
  }
  return ballot;
}

}  // namespace

void compare_machines(NodeList nodes, std::vector<Difference>& differences) {
  vote_on_each(nodes, identity_of, false, differences);
  vote_on_each(nodes, topology_of, false, differences);
  vote_on_each(nodes, settings_of, true, differences);
  vote(nodes,
       list_ballot(nodes, {Difference::Kind::kernels, "kernels that ran"}, &Node::kernels, &NodeKernel::name),
       differences);
  vote(nodes,
       list_ballot(nodes, {Difference::Kind::preset, "presets asked for"}, &Node::presets, std::identity{}),
       differences);
}

}  // namespace catkit
