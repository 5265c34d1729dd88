#include "catkit/validate/compare/readings.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_map>

#include "catkit/base/parallel.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/validate/compare/steadiness.hpp"
#include "catkit/validate/compare/voters.hpp"

namespace catkit {
namespace {

/// How far the nodes' own scatter excuses a gap. Without a limit, a second faulty node would hide the first.
enum class ScatterAllowance {
  close,     ///< up to `close_scatter`
  repeats,   ///< as far as the repeats within one run bear it out
  moderate,  ///< that, or any up to a third of the count: the group is large enough to show it
};
constexpr double close_scatter = 0.005;

/// A reading is far if it and the consensus, each with the floor added, differ by the factor.
struct Strictness {
  double factor;
  double floor;  ///< in counts of a whole run
  ScatterAllowance allowance;
};
constexpr double exact_factor = 1.03;       // with twice the floor that explains events
constexpr double repeatable_factor = 1.25;  // such as cycles, where the nodes otherwise agree closely
constexpr double noisy_factor = 2;
constexpr double guest_factor = 3;
constexpr double noisy_floor = 800;
constexpr double beyond_any_scatter = 10;

Consensus with_scatter_limited(Consensus consensus, ScatterAllowance allowance, double spread) {
  if (allowance == ScatterAllowance::moderate && 3 * consensus.deviation <= consensus.centre)
    return consensus;
  const double limit =
      close_scatter * consensus.centre + (allowance == ScatterAllowance::close ? 0 : 10 * spread);
  consensus.deviation = std::min<double>(consensus.deviation, limit);
  return consensus;
}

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
    if (high + floor < strictness_.factor * (low + floor)) return;
    const double spread = reading.spread.get();
    if (high + floor >= beyond_any_scatter * (low + floor)) consensus.deviation = 0;
    if (!with_scatter_limited(consensus, strictness_.allowance, spread).excludes(value, 4 * spread)) return;
    if (high + floor >= repeatable_factor * (low + floor)) ++wide_;
    auto& far = value > consensus.centre ? above_ : below_;
    // A noisy event is far from exact on most kernels of every node.
    if (far.empty()) far.reserve(128);
    const float count = reading.value.get();
    far.push_back({count, consensus.centre, count / (count + consensus.centre), &kernel});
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
  [[nodiscard]] bool slight() const { return 2 * wide_ < above_.size() + below_.size(); }

  EventSurvey::Example example() {
    auto& far = above_.size() >= below_.size() ? above_ : below_;
    const auto middle = far.begin() + std::ssize(far) / 2;
    std::ranges::nth_element(far, middle, {}, &Far::rank);
    return {middle->value, middle->usual, middle->kernel, static_cast<std::uint32_t>(far.size()),
            static_cast<std::uint32_t>(firing_)};
  }

 private:
  struct Far {
    float value;
    float usual;
    float rank;  ///< grows with their ratio, and is finite if either is zero
    const NodeKernel* kernel;
  };

  Strictness strictness_;
  std::optional<double> floor_;
  std::size_t firing_ = 0;
  std::size_t usually_firing_ = 0;
  std::size_t wide_ = 0;
  std::vector<Far> above_;
  std::vector<Far> below_;
};

std::string gap_text(const EventSurvey::Example& gap, std::string_view baseline) {
  const auto how = gap.usual == 0   ? fmt::format("counts where {} is zero", baseline)
                   : gap.value == 0 ? "reads zero"
                                    : fmt::format("reads {:.2f} times {}", gap.value / gap.usual, baseline);
  return fmt::format("{} on {} of {} (on {}: {:.3g} against {:.3g})", how, gap.far,
                     count_of(gap.firing, "kernel"), gap.kernel->name, gap.value, gap.usual);
}

bool agree_closely(std::span<const Consensus> consensus) {
  std::size_t counting = 0;
  std::size_t close = 0;
  for (const auto& each : consensus) {
    if (each.voters < 2 || each.centre == 0) continue;
    ++counting;
    if (each.deviation <= close_scatter * each.centre) ++close;
  }
  return 10 * close > 9 * counting;
}

/// Whether a node's readings are one multiple of the consensus on nearly all kernels.
bool in_step(const Node& node, const NodeEvent& event, std::span<const std::size_t> places,
             std::span<const Consensus> consensus) {
  std::vector<float> ratios;
  for (std::size_t row = 0; row < places.size(); ++row) {
    const float value = event.at(row).value.get();
    const auto& usual = consensus[places[row]];
    if (usual.voters > 2 && usual.centre > noisy_floor * node.kernels[row].resolution && !std::isnan(value))
      ratios.push_back(value / usual.centre);
  }
  auto scratch = ratios;
  const float multiple = consensus_of(scratch).centre;
  const auto close = std::ranges::count_if(
      ratios, [&](float ratio) { return std::abs(ratio - multiple) <= 3 * close_scatter * multiple; });
  return ratios.size() >= 6 && 10 * close > 9 * std::ssize(ratios);
}

/// Noise does not scale every kernel alike. A clock does, and so does a counter that counts wrongly.
bool differ_only_in_scale(NodeList nodes, std::span<const NodeEvent* const> columns,
                          const Alignment& alignment, std::span<const Consensus> consensus) {
  const auto tried = std::min<std::size_t>(nodes.size(), 15);
  std::size_t steady = 0;
  for (std::size_t sample = 0; sample < tried; ++sample) {
    const auto i = sample * nodes.size() / tried;
    if (columns[i] != nullptr && in_step(*nodes[i], *columns[i], alignment.places[i], consensus)) ++steady;
  }
  return 3 * steady > 2 * tried;
}

Strictness strictness_of_unknown(NodeList nodes, const Voters& voters, bool repeatable) {
  const bool guests = !nodes[0]->header.machine.hypervisor.empty();
  if (!guests && voters.count() > 2 && repeatable)
    return {repeatable_factor, noisy_floor, ScatterAllowance::close};
  return {guests ? guest_factor : noisy_factor, noisy_floor,
          voters.show_scatter() ? ScatterAllowance::moderate : ScatterAllowance::repeats};
}

/// Many events are often unstable on every node, and then some node is bound to be the worst.
std::vector<EventSurvey::Dropout> dropouts_among(std::span<const NodeEvent* const> columns,
                                                 std::span<const Steadiness> nodes) {
  Steadiness rest;
  for (const auto& each : nodes) {
    if (each.poor()) continue;
    rest.kernels += each.kernels;
    rest.unsteady += each.unsteady;
  }
  std::vector<EventSurvey::Dropout> dropouts;
  for (std::size_t i = 0; rest.kernels > 0 && i < nodes.size(); ++i) {
    if (!(rest.good() ? nodes[i].poor() : nodes[i].lost())) continue;
    const auto failure = columns[i]->failure;
    dropouts.push_back(
        {i,
         fmt::format("{} on {} of {}", failure == Status::counted ? "not measured" : name_of(failure),
                     nodes[i].unsteady, count_of(nodes[i].kernels, "kernel")),
         rest.good() && nodes[i].lost()});
  }
  return dropouts;
}

EventSurvey survey_event(NodeList nodes, const Voters& voters, const Alignment& alignment,
                         const std::string& name, std::optional<double> floor) {
  EventSurvey survey{name, std::vector<bool>(nodes.size())};
  const auto columns = transformed(nodes, [&](const Node* node) { return node->event(name); });
  if (std::ranges::all_of(columns,
                          [](const auto* each) { return each == nullptr || each->readings.empty(); }))
    return survey;
  const auto consensus = voters.consensus(alignment.count, [&](std::size_t i, auto add) {
    for (std::size_t row = 0; columns[i] != nullptr && row < alignment.places[i].size(); ++row) {
      const float value = columns[i]->at(row).value.get();
      if (!std::isnan(value)) add(alignment.places[i][row], value);
    }
  });
  survey.scattered = !agree_closely(consensus);
  const auto loose = strictness_of_unknown(
      nodes, voters, !survey.scattered || differ_only_in_scale(nodes, columns, alignment, consensus));
  std::vector<Steadiness> steadiness(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (columns[i] == nullptr) continue;
    GapTally exact({exact_factor, 2 * nodes[i]->floor, ScatterAllowance::close}, floor);
    GapTally noisy(loose, floor);
    Steadiness all;
    Steadiness firing;
    bool compared = false;
    for (std::size_t row = 0; row < nodes[i]->kernels.size(); ++row) {
      const auto& kernel = nodes[i]->kernels[row];
      const auto reading = columns[i]->at(row);
      const auto& usual = consensus[alignment.places[i][row]];
      const bool steady = !std::isnan(reading.value.get());
      all.add(steady);
      if (usual.centre > noisy_floor * kernel.resolution) firing.add(steady);
      if (usual.voters < 2 || !steady) continue;
      compared = true;
      exact.add(kernel, reading, usual);
      noisy.add(kernel, reading, usual);
    }
    steadiness[i] = worse_of(all, firing);
    // A few steady readings among many that are not can still be far, but cannot vouch for the rest.
    survey.compared[i] = compared && !steadiness[i].lost();
    if (!exact.several_far(nodes[i]->exact())) continue;
    auto& gap = survey.gaps.emplace_back(
        EventSurvey::Gap{.node = i, .if_exact = exact.example(), .slight = exact.slight()});
    if (noisy.most_far() && !nodes[i]->disturbed()) gap.if_noisy = noisy.example();
  }
  survey.dropouts = dropouts_among(columns, steadiness);
  return survey;
}

/// Whether the event is a sum of exact quantities, on all kernels or on nearly all.
bool counts_exactly(const Explanation& explanation, const Observations& typical,
                    std::optional<double> floor) {
  if (explanation.terms.empty()) return false;
  // Any tiny weight explains an event that stays near the noise floor.
  const auto& values = find_event(typical, explanation.event)->values;
  const double counts = event_floor(typical);
  // The operating system's counts have no noise for a weight to explain, and its runs are short.
  const double margin = typical.source == Origin::software ? 2 : 16;
  bool strong = false;
  for (std::size_t row = 0; row < values.size(); ++row)
    strong |= values[row] > margin * floor.value_or(counts * typical.kernels[row].resolution);
  return strong && std::ranges::all_of(explanation.terms, [&](const Term& term) {
           return is_exact(*find_quantity(typical, term.name));
         });
}

/// One wild reading can leave such an event unexplained.
bool in_exact_formula(const std::string& event, std::span<const Fit> fits, const Observations& typical) {
  return std::ranges::any_of(fits, [&](const Fit& fit) {
    return fit.verdict != Verdict::undetermined && std::ranges::count(fit.terms, event, &Term::name) > 0 &&
           is_exact(*find_quantity(typical, fit.quantity));
  });
}

/// On a few kernels that are much alike, time too is a multiple of the instructions, but seldom a whole one.
bool could_be_time(const Explanation& explanation) {
  return explanation.only.empty() && std::ranges::any_of(explanation.terms, [](const Term& term) {
           return term.weight != std::round(term.weight);
         });
}

void vote_on_gaps(NodeList nodes, const EventSurvey& survey, bool exact, bool timed,
                  std::vector<Difference>& differences) {
  if (std::ranges::none_of(survey.gaps, [&](const auto& gap) { return exact || gap.if_noisy; })) return;
  const auto baseline = Voters(nodes).baseline();
  Ballot firm{Difference::Kind::event, survey.name};
  for (const bool compared : survey.compared) firm.answers.push_back(compared ? baseline : "");
  auto weak = firm;
  weak.harmless = true;
  for (const auto& gap : survey.gaps) {
    if (!exact && !gap.if_noisy) continue;
    const auto text = gap_text(exact ? gap.if_exact : *gap.if_noisy, baseline);
    const bool excused = timed && survey.scattered && gap.slight;
    firm.answers[gap.node] = excused ? "" : text;
    weak.answers[gap.node] = excused ? text : "";
  }
  vote(nodes, firm, differences);
  vote(nodes, weak, differences);
}

/// Other work can unsettle a noisy event for a whole run, but nothing should unsettle an exact count.
void vote_on_dropouts(NodeList nodes, const EventSurvey& survey, bool exact,
                      std::vector<Difference>& differences) {
  Ballot firm{.kind = Difference::Kind::event, .subject = survey.name, .sound = "steady"};
  for (const auto* node : nodes)
    firm.answers.push_back(node->event(survey.name) != nullptr ? firm.sound : "");
  auto weak = firm;
  weak.harmless = true;
  for (const auto& [node, text, lost] : survey.dropouts) {
    const bool fault = exact && lost && !nodes[node]->disturbed();
    firm.answers[node] = fault ? text : "";
    weak.answers[node] = fault ? "" : text;
  }
  vote(nodes, firm, differences);
  vote(nodes, weak, differences);
}

}  // namespace

bool is_exact(const Quantity& quantity) { return quantity.tolerance.relative < exact_factor - 1; }

std::vector<EventSurvey> survey_readings(NodeList nodes, std::optional<double> floor) {
  const auto names = event_names(nodes);
  const auto alignment = aligned(nodes);
  const Voters voters(nodes);
  std::vector<EventSurvey> surveys(names.size());
  for_each_index(names.size(), [&](std::size_t i) {
    surveys[i] = survey_event(nodes, voters, alignment, names[i], floor);
  });
  return surveys;
}

void compare_event_lists(NodeList nodes, std::vector<Difference>& differences) {
  for (const auto& name : event_names(nodes)) {
    if (std::ranges::all_of(nodes, [&](const Node* node) { return node->event(name) != nullptr; })) continue;
    Ballot tried{Difference::Kind::event, name};
    Ballot counted{.kind = Difference::Kind::event, .subject = name, .sound = "counted"};
    for (const auto* node : nodes) {
      const bool has = node->event(name) != nullptr;
      const auto* dropped = has ? nullptr : node->dropped(name);
      tried.answers.emplace_back(has ? "counted" : dropped == nullptr ? "missing" : "");
      counted.answers.push_back(has                  ? counted.sound
                                : dropped == nullptr ? ""
                                                     : fmt::format("missing ({})", name_of(dropped->status)));
    }
    vote(nodes, tried, differences);
    vote(nodes, counted, differences);
  }
}

void compare_readings(NodeList nodes, std::span<const EventSurvey> surveys, const Observations& typical,
                      std::span<const Explanation> explanations, std::span<const Fit> fits,
                      std::optional<double> floor, std::vector<Difference>& differences) {
  std::map<std::string_view, const Explanation*> exact_counts;
  for (const auto& each : explanations) {
    if (counts_exactly(each, typical, floor)) exact_counts[each.event] = &each;
  }
  for (const auto& survey : surveys) {
    const auto found = exact_counts.find(survey.name);
    const auto* sum = found == exact_counts.end() ? nullptr : found->second;
    const bool noiseless = nodes[0]->exact();
    // The kernels that a sum misses may be noisy ones.
    const bool everywhere = sum != nullptr && sum->kind == Explanation::Kind::explained;
    vote_on_gaps(nodes, survey, noiseless || everywhere, !noiseless && everywhere && could_be_time(*sum),
                 differences);
    if (!survey.dropouts.empty())
      vote_on_dropouts(nodes, survey,
                       noiseless || sum != nullptr || in_exact_formula(survey.name, fits, typical),
                       differences);
  }
}

}  // namespace catkit
