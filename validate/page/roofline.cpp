// The roofline of one core. Every roof is a rate that was timed on that machine.
#include "catkit/validate/page/plot.hpp"
#include "catkit/validate/page/sections.hpp"

namespace catkit {
namespace {

using Roof = Characteristic;

/// The cells of that table in the first recording that has it.
std::vector<Roof> rates_of(TableRole role, NodeList nodes) {
  std::vector<Roof> cells;
  for (const auto* node : nodes) {
    for (const auto& cell : node->header.characteristics) {
      if (cell.role == role && cell.value > 0) cells.push_back(cell);
    }
    if (!cells.empty()) break;
  }
  return cells;
}

/// The best of each row, the highest first.
std::vector<Roof> peaks_of(std::vector<Roof> cells) {
  std::ranges::stable_sort(cells, std::greater{}, &Roof::value);
  std::set<std::string> rows;
  std::erase_if(cells, [&](const Roof& cell) { return !rows.insert(cell.row).second; });
  return cells;
}

}  // namespace

Html roofline_figure(NodeList one_machine) {
  const auto flops = rates_of(TableRole::flop_rate, one_machine);
  auto slopes = rates_of(TableRole::bandwidth, one_machine);
  std::erase_if(slopes, [](const Roof& roof) { return roof.column != "read"; });
  slopes = peaks_of(std::move(slopes));
  if (flops.empty() && slopes.empty()) return {};
  if (flops.empty() || slopes.empty()) {
    return html(
        "<figure><h3>Roofline</h3><p class='faint'>None, because this machine's {} not measured. Run the {} "
        "suite on it, and report on both recordings.</p></figure>\n",
        flops.empty() ? "FLOP rates were" : "bandwidth was", flops.empty() ? "flops" : "dcache");
  }
  auto ceilings = peaks_of(flops);
  const auto slowest = std::ranges::min(flops, {}, &Roof::value);
  if (slowest.value < 0.8 * ceilings.back().value) ceilings.push_back(slowest);

  const double peak = ceilings.front().value;
  const double least = ceilings.back().value / slopes.front().value / 4;
  Plot plot(Plot::Size::wide, Axis::logarithmic("FLOPs per byte", least, 24 * peak / slopes.back().value),
            Axis::logarithmic("GFLOP/s", least * slopes.back().value, 1.4 * peak));
  const double left = std::max(plot.x().least, plot.y().least / slopes.back().value);
  const double right = plot.x().most;
  for (const auto& roof : ceilings) {
    const auto* style = &roof == ceilings.data() ? "c0" : "c0 dashed";
    plot.line(
        std::array{PlotPoint{roof.value / slopes.front().value, roof.value}, PlotPoint{right, roof.value}},
        style);
    plot.label({right, roof.value}, {-5, -5},
               fmt::format("{}, {}: {} GFLOP/s", roof.row, roof.column, figure_text(roof.value)), "c0",
               Plot::Anchor::end);
  }
  double start = left;
  for (const auto& roof : slopes) {
    // Of two lines that lie close, the second has its label further along.
    const bool crowded = &roof != slopes.data() && (&roof - 1)->value < 1.8 * roof.value;
    start = crowded && start == left ? 5 * left : left;
    const std::array ends{PlotPoint{left, left * roof.value}, PlotPoint{peak / roof.value, peak}};
    plot.line(ends, "c1");
    plot.label_along({start, start * roof.value}, ends[1],
                     fmt::format("{} {} GB/s", roof.row, figure_text(roof.value)), "c1");
  }
  return html(
      "<figure><h3>Roofline of one core</h3>{}<figcaption>Timed: the best FLOP rates, and the best rate of "
      "reading from each level.</figcaption></figure>\n",
      plot.svg("Roofline"));
}

}  // namespace catkit
