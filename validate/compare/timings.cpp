// Caches and rates across nodes. Timings scatter, so only a wide gap in most of a row or column counts.
#include <fmt/core.h>

#include <map>

#include "catkit/validate/compare/steps.hpp"
#include "catkit/validate/compare/voters.hpp"

namespace catkit {
namespace {

constexpr double coarse_factor = 1.8;

/// Figures that a fault would move together.
struct TimedRow {
  Difference::Kind kind = Difference::Kind::rate;
  std::string table;
  bool coarse = false;                                 ///< a size, which timing finds only roughly
  bool shared = false;                                 ///< other guests of a hypervisor take part of it
  std::string name;                                    ///< within its table, if that is one of rates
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
    for (const auto& [title, row, column, value, role, digits] : nodes[i]->header.characteristics) {
      if (role != TableRole::caches) {
        add(title + ": " + row, {.table = title, .name = row}, column, value);
      } else if (row == "memory") {
        add("memory latency", {Difference::Kind::cache, title, false, true}, "ns", value);
      }
    }
  }
  return rows;
}

/// How one node's figures in a cell, row, column or table lie.
struct Deviation {
  int known = 0;
  int above = 0;
  int below = 0;
  std::string example;  ///< a figure that is far, or else one that only the group's scatter excuses

  [[nodiscard]] bool far() const { return 2 * std::max(above, below) > known; }
};
/// Per node.
using Deviations = std::vector<Deviation>;

void add_deviations(Deviations& sums, const Deviations& cell) {
  sums.resize(cell.size());
  for (std::size_t i = 0; i < cell.size(); ++i) {
    sums[i].known += cell[i].known;
    sums[i].above += cell[i].above;
    sums[i].below += cell[i].below;
    if (cell[i].far() || sums[i].example.empty()) sums[i].example = cell[i].example;
  }
}

Deviations deviations_in(const Voters& voters, const std::string& cell, std::span<const double> values,
                         double factor) {
  const auto known = [&](std::size_t i) { return values[i] > 1e-30; };
  const auto consensus = voters.consensus(1, [&](std::size_t i, auto add) {
    if (known(i)) add(0, values[i]);
  })[0];
  Deviations deviations(values.size());
  for (std::size_t i = 0; consensus.voters > 1 && i < values.size(); ++i) {
    if (!known(i)) continue;
    deviations[i].known = 1;
    const double ratio = values[i] / consensus.centre;
    const double gap = std::max(ratio, 1 / ratio);
    const bool wide = gap >= coarse_factor;
    const bool far = (gap >= factor && consensus.excludes(values[i])) || (wide && !voters.show_scatter());
    if (far) ++(ratio > 1 ? deviations[i].above : deviations[i].below);
    if (far || wide)
      deviations[i].example = fmt::format("{:.2f} times {} ({}: {:.5g} against {:.5g})", ratio,
                                          voters.baseline(), cell, values[i], consensus.centre);
  }
  return deviations;
}

struct TimedTable {
  Deviations whole;
  std::map<std::string, Deviations> rows;     ///< by subject
  std::map<std::string, Deviations> columns;  ///< by subject; only a table of rates has them

  /// A slow vector unit shows in a column. Where most of the table is far, its rows say so already.
  [[nodiscard]] bool far_column(const Deviations& column, std::size_t node) const {
    return column[node].known > 1 && column[node].far() && !whole[node].far();
  }
};

std::map<std::string, TimedTable> timed_tables(const Voters& voters,
                                               const std::map<std::string, TimedRow>& rows, double factor) {
  std::map<std::string, TimedTable> tables;
  for (const auto& [subject, row] : rows) {
    auto& table = tables[row.table];
    const bool rates = row.kind == Difference::Kind::rate;
    for (const auto& [column, values] : row.columns) {
      const auto cell = deviations_in(voters, rates ? row.name + ", " + column : column, values,
                                      row.coarse ? coarse_factor : factor);
      add_deviations(table.whole, cell);
      add_deviations(table.rows[subject], cell);
      if (rates) add_deviations(table.columns[row.table + ": " + column], cell);
    }
  }
  return tables;
}

enum class Pace { usual, stray, excused, far };

template <typename PaceOf>
void vote_on_timings(NodeList nodes, const Voters& voters, Ballot firm, const Deviations& deviations,
                     PaceOf pace_of, std::vector<Difference>& differences) {
  auto weak = firm;
  weak.harmless = true;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto pace = pace_of(i);
    const auto& example = deviations[i].example;
    const auto usual = deviations[i].known > 0 ? voters.baseline() : "";
    firm.answers.push_back(pace == Pace::far ? example : usual);
    weak.answers.push_back(pace == Pace::usual     ? usual
                           : pace == Pace::stray   ? example
                           : pace == Pace::excused ? example + "; other guests may be the cause"
                                                   : "");
  }
  vote(nodes, firm, differences);
  vote(nodes, weak, differences);
}

}  // namespace

void compare_timings(NodeList nodes, std::vector<Difference>& differences) {
  const bool guests =
      std::ranges::any_of(nodes, [](const Node* node) { return !node->header.machine.hypervisor.empty(); });
  const Voters voters(nodes);
  // Only a large group shows how far its own timings scatter.
  const double factor = guests ? coarse_factor : voters.count() < 20 ? 1.5 : 1.15;

  Ballot levels{
      .kind = Difference::Kind::cache, .subject = "cache levels that timing finds", .harmless = guests};
  for (const auto* node : nodes)
    levels.answers.push_back(node->disturbed() ? "" : std::to_string(node->header.caches.size()));
  vote(nodes, levels, differences);

  const auto rows = timed_rows(nodes);
  for (const auto& entry : timed_tables(voters, rows, factor)) {
    const auto& table = entry.second;
    for (const auto& line : table.rows) {
      const auto& row = rows.at(line.first);
      const auto pace_of = [&](std::size_t i) {
        if (line.second[i].far()) {
          // A guest's neighbours come and go, but seldom slow a whole table.
          return guests && (row.shared || voters.count() == 2 || !table.whole[i].far()) ? Pace::excused
                                                                                        : Pace::far;
        }
        const auto tells = [&](const auto& column) { return table.far_column(column.second, i); };
        return line.second[i].example.empty() || std::ranges::any_of(table.columns, tells) ? Pace::usual
                                                                                           : Pace::stray;
      };
      vote_on_timings(nodes, voters, {row.kind, line.first}, line.second, pace_of, differences);
    }
    for (const auto& line : table.columns) {
      const auto pace_of = [&](std::size_t i) {
        return !table.far_column(line.second, i) ? Pace::usual : guests ? Pace::excused : Pace::far;
      };
      vote_on_timings(nodes, voters, {Difference::Kind::rate, line.first}, line.second, pace_of, differences);
    }
  }
}

}  // namespace catkit
