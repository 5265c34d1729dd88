// The parts of the page. Each gives nothing where the recordings hold nothing for it.
#pragma once

#include "catkit/validate/compare/comparison.hpp"
#include "catkit/validate/page/html.hpp"

namespace catkit {

Html comparison_section(const Comparison& comparison);

/// The recordings that were made on one machine, so that their timings may share a plot.
struct ShownMachine {
  std::vector<const Node*> nodes;        ///< the typical ones first
  std::vector<const NodeGroup*> groups;  ///< those whose typical node it is
};
Html machine_section(const ShownMachine& machine);

Html latency_figure(const Recording& recording);
/// One figure for data and one for instructions.
Html miss_rate_figures(const NodeGroup& group);
Html roofline_figure(NodeList one_machine);

/// `id` is the start of the ids of its plots.
Html presets_section(const NodeGroup& group, std::string_view id);
Html events_section(const NodeGroup& group);

}  // namespace catkit
