// Latency and miss rates against footprint, with the cache levels marked.
#include <map>

#include "catkit/base/text.hpp"
#include "catkit/validate/compare/summary.hpp"
#include "catkit/validate/observations/judgement.hpp"
#include "catkit/validate/page/plot.hpp"
#include "catkit/validate/page/sections.hpp"
#include "catkit/validate/summary/fit_summary.hpp"

namespace catkit {
namespace {

void mark_timed_caches(Plot& plot, const Recording& recording, int first_level = 1) {
  for (const auto& cache : recording.caches) {
    if (cache.level >= first_level)
      plot.boundary(cache.bytes, fmt::format("L{} {}", cache.level, bytes_text(cache.bytes)));
  }
}

/// What misses are counted against, and the quantities that count them at each level.
struct MissKind {
  const char* title;
  const char* access;
  const char* accesses;  ///< a quantity
  std::array<const char*, 3> misses;
  ModelledCache CacheModel::*first_level;
};
constexpr std::array miss_kinds{
    MissKind{"Data misses", "load", "loads", {"l1d_misses", "l2d_misses", "l3d_misses"}, &CacheModel::l1d},
    MissKind{"Instruction misses",
             "jump",
             "branches",
             {"l1i_misses", "l2i_misses", "l3i_misses"},
             &CacheModel::l1i}};

/// Simulated misses follow the model's caches, not the machine's.
void mark_caches(Plot& plot, const Recording& recording, const MissKind& kind) {
  if (const auto& model = recording.cache_model) {
    const double first = ((*model).*kind.first_level).bytes;
    plot.boundary(first, "model's L1 " + bytes_text(first));
    plot.boundary(model->last.bytes, "model's L3 " + bytes_text(model->last.bytes));
  }
  if (recording.source == Origin::simulated) return;
  const bool data = &kind == miss_kinds.data();
  mark_timed_caches(plot, recording, data ? 1 : 2);
  if (data || !recording.machine.topology) return;
  const auto& caches = recording.machine.topology->caches;
  // On a hybrid CPU, which of them served this core is not known here.
  if (std::ranges::count(caches, "instructions", &CacheGroup::holds) != 1) return;
  const auto& cache = *std::ranges::find(caches, "instructions", &CacheGroup::holds);
  plot.boundary(cache.bytes, cache.name() + " " + bytes_text(cache.bytes));
}

/// Kernels that differ only in footprint: their rows, by it.
using Sweep = std::map<double, std::size_t>;

/// By the kernels' name, with a star for the part that varies.
std::map<std::string, Sweep> sweeps_in(const Observations& observations) {
  std::map<std::string, Sweep> sweeps;
  for (std::size_t row = 0; row < observations.kernels.size(); ++row) {
    const auto& kernel = observations.kernels[row];
    const auto parameter = kernel.parameters.find("memory.bytes");
    const auto bytes = parameter == kernel.parameters.end() ? std::nullopt : parse_number(parameter->second);
    if (!bytes || *bytes <= 0) continue;
    for (const auto part : split(kernel.name, '/')) {
      auto pattern = kernel.name;
      sweeps[pattern.replace(part.data() - kernel.name.data(), part.size(), "*")].emplace(*bytes, row);
    }
  }
  std::erase_if(sweeps, [](const auto& entry) { return entry.second.size() < 3; });
  return sweeps;
}

/// Misses per access, at each footprint where every event of the formula has a steady reading.
std::vector<PlotPoint> miss_rates(const Observations& observations, const Fit& fit,
                                  const ObservedQuantity& accesses, const Sweep& sweep) {
  std::vector<PlotPoint> points;
  for (const auto& [bytes, row] : sweep) {
    double misses = 0;
    for (const auto& term : fit.terms) {
      const auto& event = *find_event(observations, term.name);
      misses += is_usable(event, row) ? term.weight * event.values[row] : NAN;
    }
    const double rate = misses / accesses.expected[row];
    if (std::isfinite(rate)) points.push_back({bytes, rate});
  }
  return points;
}

struct MissCurves {
  std::string kernels;
  Sweep sweep;
  std::vector<std::vector<PlotPoint>> curves;  ///< per fit
  /// Whether anything misses, then the number of points, then the misses: the least prefetched shows most.
  std::tuple<bool, std::size_t, double> merit;
  double highest = 0;
};

MissCurves clearest_sweep(const Observations& observations, std::span<const Fit* const> fits,
                          const ObservedQuantity& accesses) {
  const auto* stores = find_quantity(observations, "stores");
  MissCurves best;
  for (const auto& [pattern, sweep] : sweeps_in(observations)) {
    // A store's misses would be counted against the loads.
    if (accesses.name == "loads" && stores != nullptr && stores->expected[sweep.begin()->second] > 0)
      continue;
    MissCurves each{pattern, sweep};
    auto& [misses, points, sum] = each.merit;
    for (const auto* fit : fits) {
      for (const auto point : each.curves.emplace_back(miss_rates(observations, *fit, accesses, sweep))) {
        ++points;
        sum += point.y;
        each.highest = std::max(each.highest, point.y);
      }
    }
    misses = each.highest > 0.25;
    if (each.merit > best.merit) best = std::move(each);
  }
  return best;
}

Html miss_rate_figure(const NodeGroup& group, const MissKind& kind) {
  constexpr std::array marks{PlotMark{PlotMark::Shape::dot, "c0"}, PlotMark{PlotMark::Shape::square, "c1"},
                             PlotMark{PlotMark::Shape::diamond, "c2"}};
  constexpr std::array lines{"c0", "c1 dashed", "c2 dotted"};
  std::vector<const Fit*> fits;
  std::vector<std::string> lacking;
  for (const auto* quantity : kind.misses) {
    const auto fit = std::ranges::find(group.fits, quantity, &Fit::quantity);
    if (fit == group.fits.end()) continue;
    const bool usable = fit->verdict == Verdict::verified || fit->verdict == Verdict::approximate;
    usable ? fits.push_back(&*fit) : lacking.push_back(label_of(*fit));
  }
  const auto* accesses = find_quantity(group.observations, kind.accesses);
  if (fits.empty() || accesses == nullptr) return {};
  const auto best = clearest_sweep(group.observations, fits, *accesses);
  if (!std::get<bool>(best.merit)) return {};

  std::vector<double> footprints;
  for (const auto& curve : best.curves)
    std::ranges::transform(curve, std::back_inserter(footprints), &PlotPoint::x);
  const auto [least, most] = std::ranges::minmax(footprints);
  Plot plot(Plot::Size::wide, Axis::bytes("footprint", least, most),
            Axis::linear(fmt::format("misses per {}", kind.access), 1.15 * std::max(1.0, best.highest)));
  mark_caches(plot, group.typical->header, kind);
  Html key;
  bool gaps = false;
  for (std::size_t i = 0; i < fits.size(); ++i) {
    // No line is drawn across a footprint that has no steady reading.
    for (auto start = best.curves[i].begin(), end = start; start != best.curves[i].end(); start = end) {
      auto next = best.sweep.find(start->x);
      for (; end != best.curves[i].end() && end->x == next->first; ++next) ++end;
      plot.line({start, end}, lines.at(i));
    }
    gaps |= best.curves[i].size() < best.sweep.size();
    for (const auto point : best.curves[i])
      plot.mark(point, marks.at(i),
                fmt::format("{} at {}: {:.3f}", label_of(*fits[i]), bytes_text(point.x), point.y));
    key += key_entry(marks.at(i),
                     label_of(*fits[i]) + (fits[i]->verdict == Verdict::verified ? "" : " (approximate)"));
  }
  const auto source = source_note(group.typical->header);
  return html(
      "<figure><h3>{} {}</h3>{}<figcaption><div class='key'>{}</div>{}. The presets' formulas, on the "
      "kernels {}.{}</figcaption></figure>\n",
      kind.title, source.hardware ? Html{} : html("<span class='tag caution'>not hardware</span>"),
      plot.svg(fmt::format("{} against footprint", kind.title)), key, source.headline, best.kernels,
      (gaps ? " A gap is an unsteady reading." : "") +
          (lacking.empty() ? "" : " No formula for " + join(lacking) + "."));
}

}  // namespace

Html latency_figure(const Recording& recording) {
  std::vector<PlotPoint> curve;
  for (const auto [bytes, latency] : recording.latency_curve.value_or(std::vector<TimedFootprint>{})) {
    if (bytes > 0 && latency > 0) curve.push_back({bytes, latency});
  }
  if (curve.size() < 2) return {};
  std::ranges::sort(curve, {}, &PlotPoint::x);
  const auto [fastest, slowest] = std::ranges::minmax(curve, {}, &PlotPoint::y);
  Plot plot(Plot::Size::wide, Axis::bytes("footprint", curve.front().x, curve.back().x),
            Axis::logarithmic("ns per load", fastest.y, 1.3 * slowest.y));
  mark_timed_caches(plot, recording);
  plot.line(curve, "c0");
  for (const auto point : curve)
    plot.mark(point, {PlotMark::Shape::dot, "c0"},
              fmt::format("{}: {} ns", bytes_text(point.x), figure_text(point.y)));
  double start = curve.front().x;
  for (const auto& cache : recording.caches) {
    plot.label({std::sqrt(start * cache.bytes), cache.latency_ns}, {0, -12},
               figure_text(cache.latency_ns) + " ns", "c0", Plot::Anchor::middle);
    start = cache.bytes;
  }
  return html(
      "<figure><h3>Load latency</h3>{}<figcaption>Timed, on a random chain of pointers. "
      "{}</figcaption></figure>\n",
      plot.svg("Latency against footprint"),
      recording.caches.empty() ? "Timing found no cache." : "Dashes mark the cache sizes found.");
}

Html miss_rate_figures(const NodeGroup& group) {
  Html figures;
  for (const auto& kind : miss_kinds) figures += miss_rate_figure(group, kind);
  return figures;
}

}  // namespace catkit
