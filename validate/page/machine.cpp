// A machine: what it is, and what timing showed of it.
#include <map>
#include <set>

#include "catkit/validate/page/axis.hpp"
#include "catkit/validate/page/sections.hpp"

namespace catkit {
namespace {

Html machine_facts(const ShownMachine& shown) {
  const auto& recording = shown.nodes[0]->header;
  const auto& machine = recording.machine;
  Html list;
  const auto add = [&](std::string_view name, std::string_view text) {
    if (!text.empty()) list += html("<div><dt>{}</dt><dd>{}</dd></div>", name, text);
  };
  add("Model", machine.cpu_id);
  add("Architecture", machine.arch);
  add("Core type", machine.core_type);
  add("Runs under", machine.hypervisor);
  for (const auto& [name, value] : machine.conditions) add(name, value);
  if (machine.topology) {
    for (const auto& [part, text] : describe(*machine.topology)) add(part, text);
  }
  for (const auto& [name, version] : recording.versions) add(name, version);
  std::set<std::string> notes;
  for (const auto* node : shown.nodes) {
    for (const auto& [name, fact] : node->header.machine.facts) {
      if (name.starts_with("note_")) notes.insert(fact);
      if (name == "no_pmu_because") notes.insert("there is no hardware PMU: " + fact);
    }
  }
  return html("<dl>{}</dl><div class='faint'>{}</div>", list,
              bullets(std::vector(notes.begin(), notes.end())));
}

Html characteristics_table(std::string_view title, std::span<const Characteristic> all) {
  std::vector<std::string_view> rows;
  std::vector<std::string_view> columns;
  std::map<std::pair<std::string_view, std::string_view>, double> values;
  for (const auto& cell : all) {
    if (cell.title != title) continue;
    if (std::ranges::count(rows, cell.row) == 0) rows.push_back(cell.row);
    if (std::ranges::count(columns, cell.column) == 0) columns.push_back(cell.column);
    values[{cell.row, cell.column}] = cell.value;
  }
  Html head;
  for (const auto column : columns) head += html("<th>{}</th>", column);
  Html body;
  for (const auto row : rows) {
    Html cells;
    for (const auto column : columns) {
      const auto value = values.find({row, column});
      cells += html("<td>{}</td>", value == values.end() ? "–" : figure_text(value->second));
    }
    body += html("<tr><th>{}</th>{}</tr>", row, cells);
  }
  return html("<table><caption>{}</caption><thead><tr><th></th>{}</tr></thead><tbody>{}</tbody></table>\n",
              title, head, body);
}

}  // namespace

Html machine_section(const ShownMachine& machine) {
  Html figures;
  for (const auto* node : machine.nodes) {
    if (figures.empty()) figures = latency_figure(node->header);
  }
  figures += roofline_figure(machine.nodes);
  for (const auto* group : machine.groups) figures += miss_rate_figures(*group);

  Html tables;
  std::set<std::string_view> titles;
  for (const auto* node : machine.nodes) {
    for (const auto& cell : node->header.characteristics) {
      if (titles.insert(cell.title).second)
        tables += characteristics_table(cell.title, node->header.characteristics);
    }
  }
  return html("{}{}{}", machine_facts(machine), unless_empty("<div class='plots'>{}</div>", figures),
              unless_empty("<div class='figures scroll'>{}</div>", tables));
}

}  // namespace catkit
