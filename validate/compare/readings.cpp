#include "catkit/validate/compare/readings.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_map>

#include "catkit/validate/fit/parallel.hpp"
#include "catkit/validate/fit/wording.hpp"

namespace catkit {
namespace {

/// A reading is far if it and the consensus, each with the floor added, differ by the factor.
struct Strictness {
  double factor;
  double floor;  ///< in counts of a whole run
};
constexpr double exact_factor = 1.03;              // with twice the floor that explains events
constexpr Strictness repeatable_count{1.25, 800};  // such as cycles, where the nodes otherwise agree closely
constexpr Strictness noisy_count{2, 800};
constexpr Strictness guest_count{3, 800};

std::vector<std::string> event_names(NodeList nodes) {
  std::set<std::string_view> names;
  for (const auto* node : nodes) {
    for (const auto& event : node->events) names.insert(event.name);
  }
  return {names.begin(), names.end()};
}

/// For each node and row, a number that the same kernel has on every node.
struct Alignment {
  std::vector<std::vector<std::size_t>> places;
  std::size_t count = 0;
};

Alignment aligned(NodeList nodes) {
  Alignment result;
  std::unordered_map<std::size_t, std::size_t> numbers;
  for (const auto* node : nodes) {
    auto& places = result.places.emplace_back();
    for (const auto& kernel : node->kernels)
      places.push_back(numbers.try_emplace(kernel.identity, numbers.size()).first->second);
  }
  result.count = numbers.size();
  return result;
}

/// The kernels on which one node's readings of one event are far from the consensus.
class GapTally {
 public:
  GapTally(Strictness strictness, std::optional<double> floor) : strictness_(strictness), floor_(floor) {}

  void add(const NodeKernel& kernel, NodeReading reading, Consensus consensus) {
    const double value = reading.value.get();
    const double floor = floor_.value_or(strictness_.floor * kernel.resolution);
    const auto [low, high] = std::minmax({value, double{consensus.centre}});
    if (high <= floor) return;
    ++firing_;
    if (consensus.centre > floor) ++usually_firing_;
    if (high + floor < strictness_.factor * (low + floor) ||
        !consensus.excludes(value, 4 * reading.spread.get()))
      return;
    (value > consensus.centre ? above_ : below_).push_back({value, consensus.centre, &kernel});
  }

  /// A spike can spoil a reading or two even of an exact count, unless the source has no noise.
  [[nodiscard]] bool several_far(bool exact_source) const {
    const std::size_t needed = exact_source           ? 1
                               : usually_firing_ == 0 ? 3
                                                      : std::min<std::size_t>(usually_firing_, 3);
    return above_.size() + below_.size() >= std::max(needed, exact_source ? 0 : firing_ / 20);
  }
  [[nodiscard]] bool most_far() const {
    return std::max(above_.size(), below_.size()) >= std::max<std::size_t>(3, (firing_ + 1) / 2);
  }

  std::string text(std::string_view baseline) {
    auto& far = above_.size() >= below_.size() ? above_ : below_;
    const auto middle = far.begin() + std::ssize(far) / 2;
    std::ranges::nth_element(far, middle, {},
                             [](const Far& each) { return each.value / (each.value + each.usual); });
    const auto how = middle->usual == 0 ? fmt::format("counts where {} is zero", baseline)
                     : middle->value == 0
                         ? "reads zero"
                         : fmt::format("reads {:.2f} times {}", middle->value / middle->usual, baseline);
    return fmt::format("{} on {} of {} (on {}: {:.3g} against {:.3g})", how, far.size(),
                       count_of(firing_, "kernel"), middle->kernel->name, middle->value, middle->usual);
  }

 private:
  struct Far {
    double value;
    double usual;
    const NodeKernel* kernel;
  };

  Strictness strictness_;
  std::optional<double> floor_;
  std::size_t firing_ = 0;
  std::size_t usually_firing_ = 0;
  std::vector<Far> above_;
  std::vector<Far> below_;
};

/// Per place, or nothing where fewer than two nodes have a reading.
std::vector<std::optional<Consensus>> consensus_by_kernel(std::span<const NodeEvent* const> columns,
                                                          const Alignment& alignment) {
  // The median of so many, evenly spaced, is as good as that of all.
  constexpr std::size_t enough = 255;
  std::vector<std::vector<float>> values(alignment.count);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] == nullptr) continue;
    for (std::size_t row = 0; row < alignment.places[i].size(); ++row) {
      const float value = columns[i]->at(row).value.get();
      if (!std::isnan(value)) values[alignment.places[i][row]].push_back(value);
    }
  }
  std::vector<std::optional<Consensus>> result(alignment.count);
  for (std::size_t place = 0; place < alignment.count; ++place) {
    auto& all = values[place];
    if (all.size() > enough) {
      for (std::size_t i = 0; i < enough; ++i) all[i] = all[i * all.size() / enough];
      all.resize(enough);
    }
    if (all.size() >= 2) result[place] = consensus_of(all);
  }
  return result;
}

Strictness strictness_of_unknown(NodeList nodes, std::span<const std::optional<Consensus>> consensus) {
  if (!nodes[0]->header.machine.hypervisor.empty()) return guest_count;
  std::size_t counting = 0;
  std::size_t close = 0;
  for (const auto& each : consensus) {
    if (!each || each->centre == 0) continue;
    ++counting;
    if (each->deviation <= 0.005 * each->centre) ++close;
  }
  return nodes.size() > 2 && 10 * close > 9 * counting ? repeatable_count : noisy_count;
}

EventSurvey survey_event(NodeList nodes, const Alignment& alignment, const std::string& name,
                         std::optional<double> floor) {
  EventSurvey survey{name, std::vector<bool>(nodes.size())};
  std::vector<const NodeEvent*> columns;
  for (const auto* node : nodes) columns.push_back(node->event(name));
  if (std::ranges::all_of(columns,
                          [](const auto* each) { return each == nullptr || each->readings.empty(); }))
    return survey;
  const auto consensus = consensus_by_kernel(columns, alignment);
  const auto loose = strictness_of_unknown(nodes, consensus);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (columns[i] == nullptr) continue;
    GapTally exact({exact_factor, 2 * nodes[i]->floor}, floor);
    GapTally noisy(loose, floor);
    bool compared = false;
    for (std::size_t row = 0; row < nodes[i]->kernels.size(); ++row) {
      const auto reading = columns[i]->at(row);
      const auto& usual = consensus[alignment.places[i][row]];
      if (!usual || std::isnan(reading.value.get())) continue;
      compared = true;
      exact.add(nodes[i]->kernels[row], reading, *usual);
      noisy.add(nodes[i]->kernels[row], reading, *usual);
    }
    survey.compared[i] = compared;
    if (!exact.several_far(nodes[i]->exact())) continue;
    survey.gaps.push_back({i, exact.text(baseline_of(nodes)),
                           noisy.most_far() && !nodes[i]->disturbed() ? noisy.text(baseline_of(nodes)) : ""});
  }
  return survey;
}

/// Whether the event is a sum of quantities that any CPU counts exactly, as instructions are and misses are
/// not.
bool counts_exactly(const Explanation& explanation, const Observations& typical,
                    std::optional<double> floor) {
  if (explanation.kind != Explanation::Kind::explained) return false;
  // Any tiny weight explains an event that stays near the noise floor.
  const auto& values = find_event(typical, explanation.event)->values;
  const double counts = event_floor(typical);
  // The operating system's counts have no noise for a weight to explain, and its runs are short.
  const double margin = typical.source == "software" ? 2 : 16;
  bool strong = false;
  for (std::size_t row = 0; row < values.size(); ++row)
    strong |= values[row] > margin * floor.value_or(counts * typical.kernels[row].resolution);
  return strong && std::ranges::all_of(explanation.terms, [&](const Term& term) {
           return find_quantity(typical, term.name)->tolerance.relative < exact_factor - 1;
         });
}

}  // namespace

std::vector<EventSurvey> survey_readings(NodeList nodes, std::optional<double> floor) {
  const auto names = event_names(nodes);
  const auto alignment = aligned(nodes);
  std::vector<EventSurvey> surveys(names.size());
  for_each_index(names.size(),
                 [&](std::size_t i) { surveys[i] = survey_event(nodes, alignment, names[i], floor); });
  return surveys;
}

void compare_event_lists(NodeList nodes, std::vector<Difference>& differences) {
  for (const auto& name : event_names(nodes)) {
    Ballot ballot{Difference::Kind::event, name};
    for (const auto* node : nodes) {
      auto& answer = ballot.answers.emplace_back("counted");
      if (node->event(name) != nullptr) continue;
      const auto dropped = std::ranges::find(node->header.dropped, name, &DroppedEvent::name);
      answer = dropped == node->header.dropped.end() ? "missing"
                                                     : fmt::format("missing ({})", name_of(dropped->status));
    }
    vote(nodes, ballot, differences);
  }
}

void compare_readings(NodeList nodes, std::span<const EventSurvey> surveys, const Observations& typical,
                      std::span<const Explanation> explanations, std::optional<double> floor,
                      std::vector<Difference>& differences) {
  std::set<std::string_view> exact;
  for (const auto& each : explanations) {
    if (counts_exactly(each, typical, floor)) exact.insert(each.event);
  }
  for (const auto& survey : surveys) {
    if (survey.gaps.empty()) continue;
    Ballot ballot{Difference::Kind::event, survey.name};
    for (const bool compared : survey.compared)
      ballot.answers.emplace_back(compared ? baseline_of(nodes) : "");
    for (const auto& gap : survey.gaps) {
      const auto& text = nodes[0]->exact() || exact.contains(survey.name) ? gap.if_exact : gap.if_noisy;
      if (!text.empty()) ballot.answers[gap.node] = text;
    }
    vote(nodes, ballot, differences);
  }
}

}  // namespace catkit
