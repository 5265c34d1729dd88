#include "catkit/validate/page/page.hpp"

#include "catkit/base/installation.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/page_assets.hpp"
#include "catkit/validate/compare/summary.hpp"
#include "catkit/validate/page/sections.hpp"

namespace catkit {
namespace {

bool same_machine(const Node& one, const Node& other) {
  const auto identity = [](const Machine& m) {
    return std::tie(m.host, m.cpu_id, m.cpu_name, m.core_type, m.hypervisor);
  };
  return !one.header.machine.host.empty() && identity(one.header.machine) == identity(other.header.machine);
}

/// The machines of the groups' typical nodes.
std::vector<ShownMachine> shown_machines(const Comparison& comparison) {
  std::vector<ShownMachine> machines;
  for (const auto& group : comparison.groups) {
    if (group.typical->header.source == Origin::imported) continue;
    auto machine = std::ranges::find_if(
        machines, [&](const auto& each) { return same_machine(*each.nodes[0], *group.typical); });
    if (machine == machines.end()) machine = machines.emplace(machine);
    machine->nodes.push_back(group.typical);
    machine->groups.push_back(&group);
  }
  for (auto& machine : machines) {
    for (const auto& node : comparison.nodes) {
      if (same_machine(node, *machine.nodes[0]) && std::ranges::count(machine.nodes, &node) == 0)
        machine.nodes.push_back(&node);
    }
  }
  return machines;
}

Html banner(std::string_view tone, std::string_view headline, const Html& detail) {
  return html("<div class='banner {}'><strong>{}</strong> {}</div>\n", tone, headline, detail);
}

Html source_banner(const SourceNote& note) {
  return banner(note.hardware ? "good" : "caution", note.headline, html("{}", note.detail));
}

/// What a reader must know before anything else.
Html top_banners(const Comparison& comparison) {
  Html banners;
  std::vector<SourceNote> notes;
  for (const auto& group : comparison.groups) {
    for (const auto* node : group.nodes) {
      auto note = source_note(node->header);
      if (std::ranges::count(notes, note) == 0) banners += source_banner(notes.emplace_back(std::move(note)));
    }
  }
  if (const auto headline = comparison_headline(comparison); !headline.empty()) {
    const auto odd = transformed(comparison.odd, &OddNode::node);
    banners += banner(comparison.differs()                                    ? "bad"
                      : comparison.inconclusive() || comparison.tables_parted ? "caution"
                                                                              : "good",
                      headline, html("{}{}", some_nodes(odd), bullets(uncompared_lines(comparison))));
  }
  if (const auto note = tolerance_note(comparison.options); !note.empty())
    banners += banner("caution", "The tolerance is not the default", html("{}.", note));
  if (comparison.unreadable.empty()) return banners;
  const auto messages = texts_of(comparison.unreadable, &UnreadableInput::message);
  return banners +=
         banner("bad", count_of(messages.size(), "input") + " could not be read", bullets(messages, 50));
}

Html group_section(const NodeGroup& group, std::string_view id) {
  const auto& header = group.typical->header;
  const auto& observations = group.observations;
  auto origin = fmt::format("{} and {} from {}", count_of(observations.kernels.size(), "kernel"),
                            count_of(observations.events.size(), "event"),
                            std::filesystem::path(group.typical->file).filename().string());
  if (group.nodes.size() > 1)
    origin += fmt::format(", the most typical of {} recordings", group.nodes.size());
  auto doubts = observations.caveats;
  if (header.interrupted) doubts.emplace_back("the run was interrupted");
  if (!group.typical->failed.empty())
    doubts.push_back("kernels that failed: " + first_few(group.typical->failed));
  return html("{}<p class='faint'>{}.</p>{}{}{}", source_banner(source_note(header)), origin,
              doubts.empty() ? Html{} : banner("caution", "Caveats on the whole run", bullets(doubts)),
              presets_section(group, id), events_section(group));
}

std::string machine_title(const Machine& machine) {
  return machine.host.empty() ? machine.cpu_name : fmt::format("{} ({})", machine.cpu_name, machine.host);
}

}  // namespace

std::string report_page(const Comparison& comparison) {
  Html links;
  Html sections;
  const auto add = [&](const std::string& id, std::string_view title, const Html& content) {
    if (content.empty()) return;
    links += html("<a href='#{}'>{}</a>", id, title);
    sections += html("<section id='{}'><h2>{}</h2>\n{}</section>\n", id, title, content);
  };
  add("comparison", "Comparison", comparison_section(comparison));
  const auto machines = shown_machines(comparison);
  for (std::size_t i = 0; i < machines.size(); ++i)
    add(fmt::format("machine{}", i), machine_title(machines[i].nodes[0]->header.machine),
        machine_section(machines[i]));
  for (std::size_t i = 0; i < comparison.groups.size(); ++i) {
    const auto id = fmt::format("group{}", i);
    add(id, title_of(comparison.groups[i]), group_section(comparison.groups[i], id));
  }
  return html(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src '{}'; script-src '{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Counter report: {}</title>
<style>{}</style></head>
<body><header><h1>Counter report</h1><nav>{}</nav>
{}</header><main>
{}</main><footer>Made by catkit {}.</footer>
<script>{}</script></body></html>
)",
              page_style.hash, page_script.hash, title_of(comparison.groups[0]),
              Html{std::string(page_style.text)}, links, top_banners(comparison), sections, version(),
              Html{std::string(page_script.text)})
      .markup;
}

}  // namespace catkit
