// A group's presets, each with its plot of measured against expected, and its events.
#include <limits>

#include "catkit/base/wording.hpp"
#include "catkit/validate/fit/assessment.hpp"
#include "catkit/validate/page/plot.hpp"
#include "catkit/validate/page/sections.hpp"
#include "catkit/validate/summary/fit_summary.hpp"

namespace catkit {
namespace {

constexpr PlotMark agreeing_mark{PlotMark::Shape::dot, "good"};
constexpr PlotMark outlier_mark{PlotMark::Shape::cross, "bad"};
constexpr PlotMark edge_mark{PlotMark::Shape::diamond, "c2"};
constexpr PlotMark unsteady_mark{PlotMark::Shape::square, "plain"};

PlotMark mark_for(const JudgedRow& row) {
  if (row.outcome != Outcome::agrees && row.outcome != Outcome::misses) return unsteady_mark;
  return !row.core ? edge_mark : row.outcome == Outcome::agrees ? agreeing_mark : outlier_mark;
}

/// A control's stray counts would stretch the axes over many empty decades.
PlotPoint point_for(const JudgedRow& row) {
  const bool quiet = row.expected == 0 && std::abs(row.measured) <= row.allowed;
  return {row.expected, quiet ? 0 : row.measured};
}

Html fit_plot(const Observations& observations, const ObservedQuantity& quantity,
              std::vector<JudgedRow> rows) {
  // Where marks crowd, the first get the tooltips.
  std::stable_partition(rows.begin(), rows.end(),
                        [](const JudgedRow& row) { return row.outcome != Outcome::agrees; });
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  bool negative = false;
  for (const auto& row : rows) {
    const auto point = point_for(row);
    negative |= point.y < 0;
    for (const double value : {point.x, point.y}) {
      if (value > 0) least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  if (most == 0) return {};
  Plot plot(Plot::Size::card, Axis::logarithmic("expected", least, most, "0"),
            Axis::logarithmic("measured", least, most, negative ? "≤ 0" : "0"));
  plot.line(std::array{PlotPoint{plot.x().least, plot.x().least}, PlotPoint{plot.x().most, plot.x().most}},
            "plain");
  for (const auto& row : rows) {
    const auto& kernel = observations.kernels[row.row];
    const auto* edge = edge_of(kernel.edges, quantity);
    plot.mark(point_for(row), mark_for(row),
              fmt::format("{}{}: measured {:.6g}, expected {:.6g}", kernel.name,
                          edge == nullptr ? "" : " (" + *edge + ")", row.measured, row.expected));
  }
  return plot.svg("Measured against expected " + quantity.name);
}

Html fit_card(const Observations& observations, const Fit& fit, const std::string& id) {
  const auto& quantity = *find_quantity(observations, fit.quantity);
  auto rows = judge(observations, quantity, Formula::sum(fit.terms)).rows;
  const auto unread =
      std::erase_if(rows, [](const JudgedRow& row) { return row.outcome == Outcome::missing; });
  auto counts = fmt::format("{}, {}.", count_of(rows.size(), "kernel"),
                            count_of(std::ranges::count(rows, 0.0, &JudgedRow::expected), "control"));
  if (unread > 0) counts += fmt::format(" Not drawn: {} with no reading.", count_of(unread, "kernel"));
  if (!fit.outliers.empty()) counts += " Set aside: " + first_few(fit.outliers) + ".";
  return html("<figure id='{}'><h4>{} {}</h4>{}<figcaption>{}{}</figcaption></figure>\n", id, label_of(fit),
              tag(name_of(fit.verdict)), fit_plot(observations, quantity, std::move(rows)), counts,
              unless_empty("<br>{}", html("{}", quantity.description)));
}

}  // namespace

Html presets_section(const NodeGroup& group, std::string_view id) {
  Html rows;
  Html cards;
  for (std::size_t i = 0; i < group.fits.size(); ++i) {
    const auto& fit = group.fits[i];
    auto remarks = remarks_on(fit);
    // The run's own caveats stand once, above the table.
    std::erase_if(remarks, [&](const auto& remark) {
      return std::ranges::count(group.observations.caveats, remark) > 0;
    });
    auto name = html("{}", label_of(fit));
    Html formula;
    if (!fit.terms.empty()) {
      const auto card = fmt::format("{}-{}", id, i);
      cards += fit_card(group.observations, fit, card);
      name = html("<a href='#{}'>{}</a>", card, name);
      formula = html("<code>{}</code>", Formula::sum(fit.terms).text());
      remarks.push_back(evidence_text(fit.bits) + " of evidence");
      if (group.nodes.size() > 1)
        remarks.push_back(fmt::format("holds on {} of {} recordings", group.holds_on[i], group.nodes.size()));
    }
    rows += html("<tr><td>{}</td><td>{}</td><td>{}</td><td>{}<div class='faint'>{}</div></td></tr>\n", name,
                 tag(name_of(fit.verdict)), fit.error ? fmt::format("{:.2f}%", 100 * *fit.error) : "–",
                 formula, join(remarks, "; "));
  }
  auto section =
      unless_empty("<h3>Presets</h3>{}",
                   wide_table({"Preset", "Verdict", "Error", "Formula and caveats"}, rows, "presets"));
  if (cards.empty()) return section;
  return section += html(
             "<h3>Measured against expected</h3><p class='key faint'>{}{}{}{}<span>Controls, which must read "
             "zero, lie in the shaded corner.</span></p><div class='cards'>{}</div>",
             key_entry(agreeing_mark, "within tolerance"), key_entry(outlier_mark, "outside it"),
             key_entry(edge_mark, "edge kernel, which decides no verdict"),
             key_entry(unsteady_mark, "unsteady reading"), cards);
}

Html events_section(const NodeGroup& group) {
  auto explanations = group.explanations;
  std::ranges::stable_sort(explanations, {}, &Explanation::kind);
  Html rows;
  const auto add = [&](std::string_view event, const Html& verdict, std::string_view text) {
    rows += html("<tr><td><code>{}</code></td><td>{}</td><td>{}</td></tr>\n", event, verdict, text);
  };
  for (const auto& each : explanations) {
    auto sentence = sentence_for(each);
    if (const auto verdict = std::string(name_of(each.kind)) + "; "; sentence.starts_with(verdict))
      sentence.erase(0, verdict.size());
    if (each.kind == Explanation::Kind::silent) sentence = "never above the noise floor on these kernels";
    if (each.kind == Explanation::Kind::unsteady) sentence = "too few steady readings to tell";
    add(each.event, tag(name_of(each.kind)), sentence);
  }
  for (const auto& event : group.observations.uncounted)
    add(event.name, html("<span class='tag caution'>{}</span>", name_of(event.status)),
        "could not be counted");
  if (rows.empty()) return {};
  return html("<h3>What each event counts</h3>{}{}", search_box("Search events and what they count"),
              wide_table({"Event", "Verdict", "Counts"}, rows, "events"));
}

}  // namespace catkit
