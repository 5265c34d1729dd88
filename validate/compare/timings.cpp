// Caches and rates across nodes. Timings scatter, so only a wide gap in most of a row counts.
#include <fmt/core.h>

#include <map>

#include "catkit/validate/compare/machines.hpp"

namespace catkit {
namespace {

/// Figures that a fault would move together.
struct TimedRow {
  Difference::Kind kind = Difference::Kind::rate;
  std::string table;
  bool coarse = false;                                 ///< a size, which timing finds only roughly
  bool shared = false;                                 ///< other guests of a hypervisor take part of it
  std::map<std::string, std::vector<double>> columns;  ///< per node; 0 where it has none
};

std::map<std::string, TimedRow> timed_rows(NodeList nodes) {
  std::map<std::string, TimedRow> rows;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i]->disturbed()) continue;
    const auto add = [&](const std::string& subject, const TimedRow& kind, const std::string& column,
                         double value) {
      auto& values = rows.try_emplace(subject, kind).first->second.columns[column];
      values.resize(nodes.size());
      values[i] = std::clamp(value, 0.0, 1e30);
    };
    for (const auto& cache : nodes[i]->header.caches) {
      const auto size = fmt::format("L{} size", cache.level);
      const auto latency = fmt::format("L{} latency", cache.level);
      add(size, {Difference::Kind::cache, size, true, cache.level > 2}, "KiB", cache.bytes / 1024);
      add(latency, {Difference::Kind::cache, latency, false, cache.level > 2}, "ns", cache.latency_ns);
    }
    for (const auto& [title, row, column, value] : nodes[i]->header.characteristics) {
      if (title != "Caches, by timing") {
        add(title + ": " + row, {.table = title}, column, value);
      } else if (row == "memory") {
        add("memory latency", {Difference::Kind::cache, title, false, true}, "ns", value);
      }
    }
  }
  return rows;
}

/// How one node's figures in a row or table lie.
struct Leaning {
  int known = 0;
  int above = 0;
  int below = 0;
  std::string example;

  [[nodiscard]] bool far() const { return 2 * std::max(above, below) > known; }
};

std::vector<Leaning> leanings_in(NodeList nodes, const TimedRow& row, double factor) {
  std::vector<Leaning> leanings(nodes.size());
  for (const auto& [column, values] : row.columns) {
    std::vector<float> known;
    std::ranges::copy_if(values, std::back_inserter(known), [](double value) { return value > 1e-30; });
    if (known.size() < 2) continue;
    const auto consensus = consensus_of(known);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (values[i] <= 1e-30) continue;
      ++leanings[i].known;
      const double ratio = values[i] / consensus.centre;
      if (std::max(ratio, 1 / ratio) < factor || !consensus.excludes(values[i])) continue;
      ++(ratio > 1 ? leanings[i].above : leanings[i].below);
      leanings[i].example = fmt::format("{:.2f} times {} ({}: {:.5g} against {:.5g})", ratio,
                                        baseline_of(nodes), column, values[i], consensus.centre);
    }
  }
  return leanings;
}

}  // namespace

void compare_timings(NodeList nodes, std::vector<Difference>& differences) {
  const bool guests =
      std::ranges::any_of(nodes, [](const Node* node) { return !node->header.machine.hypervisor.empty(); });
  constexpr double coarse_factor = 1.8;
  // Only a large group shows how far its own timings scatter.
  const double factor = guests ? coarse_factor : nodes.size() < 20 ? 1.5 : 1.15;

  Ballot levels{
      .kind = Difference::Kind::cache, .subject = "cache levels that timing finds", .harmless = guests};
  for (const auto* node : nodes)
    levels.answers.push_back(node->disturbed() ? "" : std::to_string(node->header.caches.size()));
  vote(nodes, levels, differences);

  const auto rows = timed_rows(nodes);
  std::map<std::string, std::vector<Leaning>> by_row;
  std::map<std::string, std::vector<Leaning>> by_table;
  for (const auto& [subject, row] : rows) {
    const auto& leanings = by_row[subject] = leanings_in(nodes, row, row.coarse ? coarse_factor : factor);
    auto& table = by_table[row.table];
    table.resize(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      table[i].known += leanings[i].known;
      table[i].above += leanings[i].above;
      table[i].below += leanings[i].below;
    }
  }
  for (const auto& [subject, row] : rows) {
    Ballot firm{row.kind, subject};
    Ballot weak{.kind = row.kind, .subject = subject, .harmless = true};
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const auto& leaning = by_row[subject][i];
      // A guest's neighbours come and go, but seldom slow a whole table.
      const bool excused = guests && (row.shared || nodes.size() == 2 || !by_table[row.table][i].far());
      const std::string usual = leaning.known > 0 ? baseline_of(nodes) : "";
      firm.answers.push_back(leaning.far() && !excused ? leaning.example : usual);
      weak.answers.push_back(!leaning.far() ? usual
                             : excused      ? leaning.example + "; other guests may be the cause"
                                            : "");
    }
    vote(nodes, firm, differences);
    vote(nodes, weak, differences);
  }
}

}  // namespace catkit
