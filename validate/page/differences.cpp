// Which nodes are odd and why, and every other difference between the recordings.
#include <set>

#include "catkit/base/wording.hpp"
#include "catkit/validate/compare/summary.hpp"
#include "catkit/validate/page/sections.hpp"

namespace catkit {
namespace {

Html odd_table(const Comparison& comparison) {
  Html rows;
  for (const auto& odd : comparison.odd) {
    rows +=
        html("<tr><td><strong>{}</strong><div class='faint'>{}</div></td><td>{}</td></tr>\n", odd.node->name,
             odd.node->name == odd.node->file ? "" : odd.node->file, bullets(odd.reasons, 6));
  }
  return unless_empty("<h3>Odd nodes</h3>{}", wide_table({"Node", "Why"}, rows));
}

Html difference_rows(std::span<const Difference> differences) {
  constexpr std::size_t most_sides = 8;
  Html rows;
  for (const auto& difference : differences) {
    const auto& sides = difference.sides;
    Html list;
    for (const auto& side : std::span(sides).first(std::min(sides.size(), most_sides))) {
      const auto nodes =
          side.nodes.size() > 8 ? count_of(side.nodes.size(), "recording") : some_nodes(side.nodes);
      list += html("<div><strong>{}</strong>: {}</div>", nodes, side.text);
    }
    if (sides.size() > most_sides) list += html("<div>and {} more</div>", sides.size() - most_sides);
    const auto standing = difference.standing == Difference::Standing::undecided
                              ? html("<span class='tag undecided'>cannot tell which</span>")
                              : tag(name_of(difference.standing));
    rows += html("<tr><td><code>{}</code> <span class='faint'>{}</span></td><td>{}</td><td>{}</td></tr>\n",
                 difference.subject, name_of(difference.kind), standing, list);
  }
  return rows;
}

Html differences_table(const std::string& title, std::span<const Difference> differences) {
  if (differences.empty()) return {};
  return html("<h3>{}</h3>{}{}", title, differences.size() > 10 ? search_box("Search differences") : Html{},
              wide_table({"What", "Standing", "Where"}, difference_rows(differences)));
}

Html groups_table(const Comparison& comparison) {
  std::set<const Node*> odd;
  for (const auto& each : comparison.odd) odd.insert(each.node);
  Html rows;
  for (const auto& group : comparison.groups) {
    rows += html("<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n", title_of(group),
                 source_note(group.typical->header).headline, group.nodes.size(),
                 std::ranges::count_if(group.nodes, [&](const Node* node) { return odd.contains(node); }),
                 some_nodes(group.nodes));
  }
  return wide_table({"Group", "Source", "Recordings", "Odd", "Nodes"}, rows);
}

}  // namespace

Html comparison_section(const Comparison& comparison) {
  if (comparison.groups[0].nodes.size() == 1 && comparison.between_groups.empty()) return {};
  auto section = html("{}{}", groups_table(comparison), odd_table(comparison));
  for (const auto& group : comparison.groups)
    section += differences_table("Differences within " + title_of(group), group.differences);
  return section += differences_table("Differences between groups", comparison.between_groups);
}

}  // namespace catkit
