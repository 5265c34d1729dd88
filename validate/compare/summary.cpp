#include "catkit/validate/compare/summary.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "catkit/base/wording.hpp"
#include "catkit/harness/presets/emulation.hpp"
#include "catkit/validate/summary/fit_summary.hpp"

namespace catkit {
namespace {

using ComparisonJson = nlohmann::ordered_json;

/// A line for each of the first few items.
template <typename Items, typename Line>
std::string first_lines(const Items& items, std::size_t most, std::string_view indent, Line line) {
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i)
    text += fmt::format("{}{}\n", indent, line(items[i]));
  return items.size() > most ? text + fmt::format("{}and {} more\n", indent, items.size() - most) : text;
}

void add_differences(ComparisonJson& document, std::span<const Difference> differences,
                     const ComparisonJson& group) {
  for (const auto& difference : differences) {
    auto& json = document["differences"].emplace_back();
    json["group"] = group;
    json["kind"] = name_of(difference.kind);
    json["subject"] = difference.subject;
    json["standing"] = name_of(difference.standing);
    for (const auto& side : difference.sides)
      json["sides"].push_back({{"text", side.text}, {"nodes", texts_of(side.nodes, &Node::name)}});
  }
}

ComparisonJson node_json(const Node& node) {
  return {{"name", node.name}, {"host", node.header.machine.host}, {"file", node.file}};
}

ComparisonJson group_json(const NodeGroup& group) {
  const auto& header = group.typical->header;
  ComparisonJson json;
  json["source"] = name_of(header.source);
  json["pmu"] = header.pmu;
  json["core_type"] = header.machine.core_type;
  json["hypervisor"] = header.machine.hypervisor;
  json["suite"] = header.suite;
  json["typical"] = group.typical->name;
  for (const auto* node : group.nodes) json["nodes"].push_back(node_json(*node));
  json["fits"] = fits_json(group.fits);
  for (std::size_t i = 0; i < group.fits.size(); ++i)
    json["fits"][i]["holds_on"] =
        group.fits[i].terms.empty() ? ComparisonJson() : ComparisonJson(group.holds_on[i]);
  json["events"] = explanations_json(group.explanations);
  return json;
}

}  // namespace

SourceNote source_note(const Recording& recording) {
  const auto& source = recording.source;
  const auto& hypervisor = recording.machine.hypervisor;
  if (source == Origin::hardware && is_emulator(hypervisor)) {
    return {false, "Counters under QEMU, which may be emulated",
            "An emulator's counts and timings say nothing about any real CPU."};
  }
  if (source == Origin::hardware) {
    return {true, "Hardware counters",
            fmt::format("Read from the PMU {}{}.", recording.pmu,
                        hypervisor.empty() ? "" : ", through " + hypervisor)};
  }
  if (source == Origin::imported)
    return {false, "Imported counts", "Another tool measured them, and the table does not say on what."};
  if (source == Origin::software)
    return {false, "Software counts, not a PMU's",
            "The operating system counted these. They say nothing about the CPU's events."};
  const auto* what = source == Origin::traced ? "A tracer made them, by decoding each instruction. "
                     : recording.cache_model  ? "Callgrind's cache and branch models made them. "
                                              : "";
  return {false, fmt::format("Stand-in counts ({}), not hardware", name_of(source)),
          fmt::format("{}They say nothing about the CPU's events.", what)};
}

std::string comparison_headline(const Comparison& comparison) {
  const auto recordings = count_of(comparison.nodes.size(), "recording");
  const bool undecided = !comparison.differences(Difference::Standing::undecided).empty();
  if (!comparison.odd.empty())
    return fmt::format("{} of {} {} odd", comparison.odd.size(), recordings,
                       comparison.odd.size() == 1 ? "is" : "are");
  if (undecided) return fmt::format("The {} differ; cannot tell which is odd", recordings);
  const auto compared = comparison.compared();
  if (comparison.inconclusive()) {
    if (compared == 0) return "Cannot tell whether the nodes agree";
    return fmt::format("Cannot tell about {} of {}; {} others agree with their peers",
                       comparison.uncompared.size(), recordings, compared);
  }
  if (comparison.tables_parted)
    return "Some tables differ, as those of two CPUs would; if they are from one PMU, name it with --pmu";
  if (compared == 0) return {};
  const auto others = comparison.nodes.size() - compared;
  return fmt::format("No odd node among {}{}", count_of(compared, "recording"),
                     others == 0 ? "" : fmt::format("; {} more had no peer", others));
}

std::vector<std::string> uncompared_lines(const Comparison& comparison) {
  std::map<std::string_view, std::vector<const Node*>> by_reason;
  for (const auto& [node, reason] : comparison.uncompared) by_reason[reason].push_back(node);
  return texts_of(by_reason, [](const auto& each) {
    return fmt::format("{}: not compared, because of {}", some_nodes(each.second), each.first);
  });
}

std::string tolerance_note(const LoadOptions& options) {
  std::vector<std::string> parts;
  if (options.relative)
    parts.push_back(fmt::format("{:g}% of the expected count (--rel-tol)", 100 * *options.relative));
  if (options.absolute) parts.push_back(fmt::format("a noise floor of {:g} (--abs-tol)", *options.absolute));
  return parts.empty() ? "" : "Every verdict allows " + join(parts, " and ");
}

std::string some_nodes(NodeList nodes) { return first_few(texts_of(nodes, &Node::name)); }

std::string comparison_text(const Comparison& comparison) {
  constexpr std::size_t most = 20;
  auto text = first_lines(comparison.groups, most, "", [](const NodeGroup& group) {
    return fmt::format(
        "{}: {}, {} of {} verified{}{}. {}", title_of(group), count_of(group.nodes.size(), "recording"),
        std::ranges::count(group.fits, Verdict::verified, &Fit::verdict),
        count_of(group.fits.size(), "preset"), group.nodes.size() > 1 ? " on " + group.typical->name : "",
        group.typical->header.interrupted ? " before the run was interrupted" : "",
        source_note(group.typical->header).headline);
  });
  if (const auto headline = comparison_headline(comparison); !headline.empty()) text += headline + "\n";
  text += first_lines(comparison.odd, most, "  ", [](const OddNode& odd) {
    auto lines = odd.node->name + "\n" + first_lines(odd.reasons, 4, "    ", std::identity{});
    lines.pop_back();
    return lines;
  });
  text += first_lines(
      comparison.differences(Difference::Standing::undecided), most, "  ", [](const Difference* difference) {
        auto lines = difference->subject + ": cannot tell which is right\n" +
                     first_lines(difference->sides, 4, "    ",
                                 [](const auto& side) { return some_nodes(side.nodes) + ": " + side.text; });
        lines.pop_back();
        return lines;
      });
  text += first_lines(uncompared_lines(comparison), most, "  ", std::identity{});
  if (const auto remarks = comparison.differences(Difference::Standing::remark); !remarks.empty())
    text += fmt::format("Differs, but need be no fault: {}\n",
                        first_few(texts_of(remarks, &Difference::subject)));
  if (const auto note = tolerance_note(comparison.options); !note.empty()) text += note + "\n";
  if (!comparison.unreadable.empty())
    text += fmt::format("{} could not be read\n", count_of(comparison.unreadable.size(), "input"));
  return text;
}

ComparisonJson comparison_json(const Comparison& comparison) {
  ComparisonJson document;
  const auto& source = comparison.nodes[0].header.source;
  const auto same_source = [&](const Node& node) { return node.header.source == source; };
  document["source"] = std::ranges::all_of(comparison.nodes, same_source) ? name_of(source) : "mixed";
  document["differs"] = comparison.differs();
  const auto given = [](std::optional<double> value) {
    return value ? ComparisonJson(*value) : ComparisonJson();
  };
  document["rel_tol"] = given(comparison.options.relative);
  document["abs_tol"] = given(comparison.options.absolute);
  for (const auto* key : {"odd", "uncompared", "unreadable", "differences", "groups"})
    document[key] = ComparisonJson::array();
  for (const auto& odd : comparison.odd)
    document["odd"].emplace_back(node_json(*odd.node))["reasons"] = odd.reasons;
  for (const auto& [node, reason] : comparison.uncompared)
    document["uncompared"].emplace_back(node_json(*node))["reason"] = reason;
  for (const auto& [file, message] : comparison.unreadable)
    document["unreadable"].push_back({{"file", file}, {"message", message}});
  for (std::size_t i = 0; i < comparison.groups.size(); ++i) {
    document["groups"].push_back(group_json(comparison.groups[i]));
    add_differences(document, comparison.groups[i].differences, i);
  }
  add_differences(document, comparison.between_groups, nullptr);
  return document;
}

}  // namespace catkit
