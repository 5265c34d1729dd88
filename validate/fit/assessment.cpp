#include "catkit/validate/fit/assessment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "catkit/base/wording.hpp"
#include "catkit/validate/fit/least_squares.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// Whether the event read more than stray counts and the cost of a run.
bool fires_on(const FitTarget& target, const ObservedEvent& event, std::size_t row) {
  const double small =
      std::max(target.quantity->tolerance.relative * target.typical, event.highest / tuning::gross_factor);
  const double idle = target.imported() ? std::min(2 * event.lowest, small) : 0;
  return event.values[row] > idle + noise_floor(*target.observations, *target.quantity, row);
}

class Assessor {
 public:
  Assessor(const FitTarget& target, const Formula& formula, std::size_t searched)
      : target_(target),
        observations_(*target.observations),
        quantity_(*target.quantity),
        formula_(formula),
        given_(searched == 0) {
    const auto terms = formula.terms();
    for (const auto& name : formula.names()) columns_.push_back({find_event(observations_, name), 1});
    if (terms) columns_ = columns_of(observations_, *terms);
    result_.judgement = terms ? judge(target, columns_) : judge(observations_, quantity_, formula);
    support_ = weigh_evidence(target, columns_, judgement_, searched, Piece::kernel);
    result_.bits = std::clamp(support_.formula.bits(), 0.0, Assessment::most_bits);
    read_rows();
    read_undeclared_rows();
    if (terms) read_weights(*terms);
    read_support();
    read_coverage();
  }

  Assessment result() && { return std::move(result_); }

 private:
  [[nodiscard]] std::string kernels(std::initializer_list<Outcome> outcomes) const {
    return first_few(kernels_where(observations_, judgement_, outcomes));
  }

  void read_rows() {
    if (judgement_.missed > 0)
      result_.flaws.push_back("outside the tolerance on " + kernels({Outcome::misses}));
    const auto overhead = fmt::format("each run has an overhead of about {:.0f} counts", judgement_.overhead);
    if (!judgement_.overhead_shown) {
      result_.gaps.push_back("it fits only if " + overhead + "; measure each kernel at two sizes");
    } else if (judgement_.overhead != 0) {
      result_.caveats.push_back(overhead + ", which was subtracted");
    }
    if (judgement_.unsettled > 0) {
      result_.flaws.push_back(
          fmt::format("no steady reading on {}: the counter is unstable or was multiplexed; measure again",
                      kernels({Outcome::unstable, Outcome::scaled})));
    }
    const auto wrapped = wrapped_counters(observations_, formula_.names());
    result_.flaws.insert(result_.flaws.end(), wrapped.begin(), wrapped.end());
    if (judgement_.skipped == 0) return;
    const auto lack = "no usable reading on " + kernels({Outcome::vague, Outcome::missing});
    if (!is_complete(judgement_))
      result_.gaps.push_back(lack + "; measure those kernels");
    else if (skips_unique_work())
      result_.flaws.push_back(lack + ", which no other kernel stands in for; measure again");
    else
      result_.caveats.push_back(lack);
  }

  /// Whether a kernel with no usable reading fires an event that no kernel with one does.
  [[nodiscard]] bool skips_unique_work() const {
    return std::ranges::any_of(observations_.events, [&](const ObservedEvent& event) {
      bool unique = false;
      for (const auto& row : judgement_.rows) {
        if (!row.core || !fires_on(target_, event, row.row)) continue;
        if (row.outcome < Outcome::vague) return false;
        unique |= row.share > 0 && event.values[row.row] > row.allowed;
      }
      return unique;
    });
  }

  /// No count is negative, even where it is not known. And a user's quantity needs controls.
  void read_undeclared_rows() {
    std::vector<const ObservedEvent*> events;
    for (const auto& name : formula_.names()) events.push_back(find_event(observations_, name));
    std::vector<double> values(events.size());
    std::size_t firing = 0;
    for (std::size_t row = 0; row < observations_.kernels.size(); ++row) {
      if (!std::isnan(quantity_.expected[row]) ||
          edge_of(observations_.kernels[row].edges, quantity_) != nullptr)
        continue;
      double allowed = noise_floor(observations_, quantity_, row) + std::abs(judgement_.overhead);
      for (const auto& [event, weight] : columns_)
        allowed +=
            std::abs(weight) * (quantity_.tolerance.relative * event->values[row] + event->spread(row));
      for (std::size_t i = 0; i < events.size(); ++i)
        values[i] = is_usable(*events[i], row) ? events[i]->values[row] : not_known;
      const double value = formula_.evaluate(values);
      if (value > allowed) ++firing;
      if (value < -allowed && (!result_.negative || value < result_.negative->measured))
        result_.negative = {.row = row, .measured = value, .allowed = allowed, .outcome = Outcome::misses};
    }
    if (const auto& row = result_.negative)
      result_.flaws.push_back(fmt::format("it is {:.10g} on {}, and no count is negative", row->measured,
                                          target_.kernel(*row).name));
    if (target_.imported() || find_quantity(shipped_quantities(), quantity_.name) != nullptr) return;
    const auto controls = judgement_.agreed - judgement_.exercised;
    if (firing > controls || (controls == 0 && quantity_.loop == 0))
      result_.gaps.push_back(
          fmt::format("it has {}, and also fires on {} that do not declare it; run it with a shipped suite, "
                      "and give the quantity `zero_unless_named = true`",
                      count_of(controls, "control"), count_of(firing, "kernel")));
  }

  void read_weights(std::span<const Term> terms) {
    const bool unit = quantity_.weights == Weights::unit;
    if ((unit || !given_) && !has_simple_weights(columns_, quantity_, judgement_))
      result_.flaws.emplace_back(unit ? "a weight is not 1 or -1, as those of this quantity are"
                                      : "a weight is no simple fraction");
    bool missed = false;
    for (const auto& recount : observations_.recounts) {
      if (recount.quantity != quantity_.name || !std::ranges::is_permutation(recount.terms, terms)) continue;
      result_.together = recount.together && result_.together.value_or(true);
      missed |= (recount.together || recount.error) && !recount.agrees;
    }
    if (missed) result_.flaws.emplace_back("outside the tolerance when its events were counted together");
    if (result_.together == false) result_.caveats.emplace_back("its events cannot be counted together");
    if (columns_.size() > 1 && judgement_.missed == 0) read_refit();
  }

  /// Refits the weights by least squares, to find those that the kernels leave open or would move. A term
  /// that is a small part of every kernel can be wrong by more than the tolerance, and still miss none. An
  /// overhead was only estimated, and could hide that too. So it is refitted, in the last column.
  void read_refit() {
    const auto& rows = judgement_.rows;
    const auto terms = std::ssize(columns_);
    Eigen::MatrixXd parts = Eigen::MatrixXd::Zero(std::ssize(rows), terms + (judgement_.jitter > 0 ? 1 : 0));
    Eigen::VectorXd excess = Eigen::VectorXd::Zero(parts.rows());
    for (Eigen::Index i = 0; i < parts.rows(); ++i) {
      if (!rows[i].core || rows[i].outcome != Outcome::agrees) continue;
      excess[i] = rows[i].difference() / rows[i].allowed;
      parts.row(i).setConstant(1 / rows[i].allowed);
      for (Eigen::Index j = 0; j < terms; ++j)
        parts(i, j) = columns_[j].weight * columns_[j].event->values[rows[i].row] / rows[i].allowed;
    }
    const LeastSquares refit(parts, excess);
    const double variance = refit.squares() / std::max(1.0, static_cast<double>(judgement_.agreed) -
                                                                static_cast<double>(parts.cols()));
    // A difference magnifies a bias, the more so the more of its terms' counts cancel.
    const bool subtracts =
        target_.imported() && std::ranges::min(columns_, {}, &WeightedColumn::weight).weight < 0;
    const double harmless =
        std::max(quantity_.tolerance.relative, Tolerance().relative) / (subtracts ? tuning::sharper / 2 : 1);
    std::vector<std::string> open;
    for (Eigen::Index j = 0; j < terms; ++j) {
      if (support_.terms[j].firing == 0 || support_.terms[j].thin) continue;
      const auto& name = columns_[j].event->name;
      const double share = refit.weights()[j];
      if ((parts * refit.response(j)).lpNorm<Eigen::Infinity>() <= resolution_of(judgement_)) {
        open.push_back(name);
      } else if (std::abs(share) >
                 std::max(harmless, tuning::sigmas * std::sqrt(variance * refit.variance(j)))) {
        untested(fmt::format("{} seems to read {:.2g}% too {}", name, 100 * std::abs(share),
                             share > 0 ? "high" : "low"),
                 "measure a kernel that fires it alone");
      }
    }
    if (!open.empty())
      untested("other weights would fit too, as these move in step: " + first_few(open),
               "measure a kernel that fires only one of them");
  }

  /// A suite spans its quantities' meanings, so what it cannot test, no kernel can. A table makes no such
  /// claim.
  void untested(const std::string& what, const char* remedy) {
    if (target_.imported())
      result_.gaps.push_back(what + "; " + remedy);
    else
      result_.caveats.push_back(what);
  }

  void read_support() {
    std::vector<std::string> thin;
    std::vector<std::string> silent;
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      const auto& event = *columns_[j].event;
      if (only_keeps_time(event, quantity_))
        result_.gaps.push_back(
            event.name + " is a clock, which keeps step with the work only while the core's speed holds");
      const auto fires = [&](const JudgedRow& row) { return event.values[row.row] > 0; };
      if (support_.terms[j].thin) thin.push_back(event.name);
      if (given_ && support_.terms[j].firing == 0 &&
          (target_.imported() || std::ranges::none_of(judgement_.rows, fires)))
        silent.push_back(event.name);
    }
    if (!silent.empty())
      untested(first_few(silent) + (silent.size() == 1 ? " never fired, so its weight is untested"
                                                       : " never fired, so their weights are untested"),
               "measure kernels that fire each");
    if (support_.lacking > 0 && judgement_.missed == 0) {
      const auto more = static_cast<std::size_t>(std::ceil(support_.lacking / tuning::kernel_bits));
      result_.gaps.push_back(fmt::format(
          "too little evidence from {}; measure {} or more that {}, with other mixes of operations",
          count_of(std::lround(support_.formula.firing), "distinct kernel"), more,
          thin.empty() ? "exercise it" : "fire " + first_few(thin)));
    }
    // Agreement that only the noise floor or the overhead's jitter allows proves nothing.
    double off = 0;
    double counts = 0;
    for (const auto& row : judgement_.rows) {
      if (!row.core || row.outcome != Outcome::agrees || !row.exercised()) continue;
      off += std::abs(row.difference());
      counts += row.expected;
    }
    if (target_.imported() && !quantity_.absolute &&
        off > std::max(quantity_.tolerance.relative, tuning::finest_share * Tolerance().relative) * counts)
      result_.gaps.push_back(fmt::format(
          "it is off by {:.3g}% overall, and agrees only within the noise floor; measure longer runs",
          100 * off / counts));
  }

  void read_coverage() {
    if (!quantity_.untested.empty())
      result_.gaps.insert(result_.gaps.begin(),
                          "its meaning needs kernels that did not run: " + first_few(quantity_.untested));
    if (const auto& lacks = quantity_.lacks; lacks && !lacks->empty())
      result_.caveats.push_back("not tested with: " + join(*lacks));
    // Among the codes that were not tried there may be the right one, which the formula only resembles.
    if (!given_ && !observations_.search_finished &&
        (columns_.size() > 1 || quantity_.generic.empty() || columns_[0].event->generic != quantity_.generic))
      result_.gaps.insert(result_.gaps.begin(),
                          "the search of raw codes did not finish; raise --raw-seconds");
    const auto silent = never_fired(target_, formula_.names());
    if (silent.empty()) return;
    result_.caveats.push_back("no kernel fired these, so their weights are unknown: " + first_few(silent));
    // A table cannot say which kernels it lacks. But where the meaning has a part for each width, silent
    // events beside one width or a few kernels suggest that some parts never ran.
    if (quantity_.weights == Weights::lanes && judgement_.missed == 0 &&
        (columns_.size() == 1 || target_.kernels < tuning::enough_runs))
      result_.gaps.push_back(fmt::format("{} may not span its meaning; measure kernels that fire {}",
                                         count_of(target_.kernels, "distinct kernel"), first_few(silent)));
  }

  const FitTarget& target_;
  const Observations& observations_;
  const ObservedQuantity& quantity_;
  const Formula& formula_;
  bool given_;
  std::vector<WeightedColumn> columns_;
  Support support_;
  Assessment result_;
  const Judgement& judgement_ = result_.judgement;
};

}  // namespace

Assessment assess_formula(const FitTarget& target, const Formula& formula, std::size_t searched) {
  return Assessor(target, formula, searched).result();
}

std::vector<std::string> edge_caveats(const Observations& observations, const Quantity& quantity,
                                      const Judgement& judgement) {
  struct Misses {
    bool over = false;
    bool under = false;
    bool reads = false;
    bool expects = false;
  };
  std::map<std::string, Misses> edges;
  for (const auto& row : judgement.rows) {
    if (row.core || row.outcome != Outcome::misses) continue;
    auto& misses = edges[*edge_of(observations.kernels[row.row].edges, quantity)];
    (row.measured > row.expected ? misses.over : misses.under) = true;
    misses.reads |= std::abs(row.measured) > row.allowed;
    misses.expects |= row.exercised();
  }
  std::vector<std::string> caveats;
  for (const auto& [edge, misses] : edges) {
    const auto* verb = !misses.expects ? "also counts"
                       : !misses.reads ? "misses"
                       : !misses.under ? "overcounts"
                       : !misses.over  ? "undercounts"
                                       : "miscounts";
    caveats.push_back(fmt::format("{} {}", verb, edge));
  }
  return caveats;
}

std::string evidence_text(double bits) {
  return fmt::format("{:.0f}{} bits", std::floor(bits), bits >= Assessment::most_bits ? "+" : "");
}

std::vector<std::string> never_fired(const FitTarget& target, std::span<const std::string> used) {
  std::vector<std::string> names;
  if (!target.imported()) return names;
  for (const auto& event : target.observations->events) {
    const auto fires = [&](const JudgedRow& row) { return fires_on(target, event, row.row); };
    if (std::ranges::count(used, event.name) == 0 &&
        (event.highest <= noise_floor(*target.observations, *target.quantity, 0) ||
         std::ranges::none_of(target.rows, fires)))
      names.push_back(event.name);
  }
  return names;
}

std::vector<std::string> wrapped_counters(const Observations& observations,
                                          std::span<const std::string> events) {
  std::vector<std::string> lines;
  for (const auto& name : events) {
    if (const auto& kernels = find_event(observations, name)->wrapped; !kernels.empty())
      lines.push_back(
          fmt::format("the counter of {} wrapped on {}; measure again", name, first_few(kernels)));
  }
  return lines;
}

bool only_keeps_time(const RecordedEvent& event, const Quantity& quantity) {
  const auto is_clock = [](std::string_view generic) {
    return generic == "cpu-clock" || generic == "task-clock" || generic == "ref-cycles" ||
           generic == "bus-cycles";
  };
  return is_clock(event.generic) && !is_clock(quantity.generic);
}

}  // namespace catkit
