#include "catkit/validate/fit/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "catkit/validate/fit/fraction.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// More evidence for a term changes no verdict, so it is not counted.
constexpr double plenty_bits = 256;

/// What one row asks of the weights: the share of each term in its count.
struct Trial {
  std::size_t kernel = 0;
  std::vector<double> shares;
  double slack = 0;  ///< how well the shares are known
  double fixed = 0;  ///< the most of them that could be the cost of a run
};

/// The sizes of one kernel count once, or once per term if its mix changes by more than an overhead could
/// cause. Any number of kernels with one mix of several terms show a single relation, and count three times.
bool adds_nothing(const Trial& trial, std::span<const Trial> earlier, bool mixed) {
  std::size_t sizes = 0;
  std::size_t alike = 0;
  for (const auto& other : earlier) {
    if (other.kernel != trial.kernel && !mixed) continue;
    const double slack = std::max(trial.slack, other.slack) +
                         (other.kernel == trial.kernel ? std::max(trial.fixed, other.fixed) : 0);
    const auto near = [&](double a, double b) { return std::abs(a - b) <= slack; };
    const bool same = std::ranges::equal(trial.shares, other.shares, near);
    if (other.kernel == trial.kernel && (same || ++sizes == trial.shares.size())) return true;
    if (same && ++alike == 3) return true;
  }
  return false;
}

/// What each term reads on a kernel that does none of its work, as far as the table shows.
std::vector<double> idle_readings(const FitTarget& target, std::span<const WeightedColumn> terms,
                                  const Judgement& judgement) {
  std::vector<double> idle;
  for (const auto& [event, weight] : terms) {
    const double most =
        judgement.overhead != 0
            ? tuning::usual_overhead + 2 * std::abs(judgement.overhead / weight)
            : std::min(tuning::usual_overhead, target.quantity->tolerance.relative * event->highest);
    idle.push_back(target.imported() && event->lowest < most ? weight * event->lowest : 0);
  }
  return idle;
}

Support count_witnesses(const FitTarget& target, std::span<const WeightedColumn> terms,
                        const Judgement& judgement, bool searched, Piece piece) {
  Support support{.terms = std::vector<Witnesses>(terms.size())};
  const double worst = std::max(worst_share(judgement), tuning::finest_share / 2);
  // Among many sums of noisy events, some just agree on a few kernels by luck.
  const double most = tuning::kernel_bits - (terms.size() > 1 ? std::max(0.0, 2 + 4 * std::log2(worst)) : 0);
  const double spare = (1 - resolution_of(judgement)) * target.quantity->tolerance.relative;
  const auto idle = idle_readings(target, terms, judgement);
  double fixed = 0;
  for (const auto& [event, weight] : terms) fixed += target.imported() ? std::abs(weight * event->lowest) : 0;
  std::size_t lone_kernels = 0;
  std::vector<Trial> trials;
  std::vector<double> bits(terms.size());
  Trial trial{.shares = bits};
  for (const auto& row : judgement.rows) {
    if (!row.core || row.outcome != Outcome::agrees) continue;
    trial.kernel = target.kernel(row).distinct;
    const double once = piece == Piece::run ? row.share : trial.kernel == row.row ? 1 : 0;
    const double resolution = row.allowed - spare * row.expected;
    double gross = 0;
    trial.slack = resolution;
    int firing = 0;
    bool wanted = false;
    for (std::size_t j = 0; j < terms.size(); ++j) {
      trial.shares[j] = terms[j].weight * terms[j].event->values[row.row];
      gross += std::abs(trial.shares[j]);
      trial.slack += std::abs(idle[j]);
      const double part = trial.shares[j] - idle[j];
      if (std::min(std::abs(part), std::abs(part - row.difference())) <= resolution) {
        bits[j] = 0;
        support.terms[j].silent += once;
        continue;
      }
      bits[j] = std::clamp(std::log2(std::abs(part) / (worst * row.allowed)), 1.0, most);
      ++firing;
      wanted |= support.terms[j].matched < plenty_bits;
    }
    // A term that fires alone on a control has only cancelled the cost of a run.
    const bool silent = firing <= 1 && !row.exercised();
    if (silent) support.formula.silent += once;
    if (silent || !wanted) continue;
    if (piece == Piece::kernel) {
      for (double& share : trial.shares) share /= gross;
      trial.slack /= gross;
      trial.fixed = fixed / gross;
      if (adds_nothing(trial, trials, firing > 1 && target.imported())) continue;
      trials.push_back(trial);
    }
    const auto add = [&, pieces = piece == Piece::run ? row.share : 1](Witnesses& witnesses, double matched) {
      witnesses.firing += pieces;
      witnesses.matched += pieces * matched;
      witnesses.alone |= firing == 1;
    };
    for (std::size_t j = 0; j < terms.size(); ++j) {
      if (bits[j] > 0) add(support.terms[j], bits[j]);
    }
    // Work that no other kernel does is tested by none. Each event could have been chosen to match one such.
    const bool lucky = searched && piece == Piece::kernel &&
                       target.observations->kernels[trial.kernel].own_work > row.allowed &&
                       lone_kernels++ < terms.size();
    add(support.formula, lucky ? 0 : std::ranges::max(bits));
    if (std::ranges::min(support.terms, {}, &Witnesses::matched).matched >= plenty_bits) break;
  }
  return support;
}

}  // namespace

double Witnesses::pattern() const {
  double bits = 0;  // the logarithm of a binomial coefficient
  for (int i = 1; i <= std::lround(std::min(firing, silent)); ++i)
    bits += std::log2((firing + silent + 1 - i) / i);
  return bits;
}

double weight_bits(double weight, const Quantity& quantity) {
  const double height = height_of(weight);
  const double sign = weight < 0 ? 1 : 0;
  if (height == 1) return sign;
  if (quantity.weights == Weights::unit) return std::numeric_limits<double>::infinity();
  int exponent = 0;
  const bool is_lanes =
      std::frexp(std::abs(weight), &exponent) == 0.5 && exponent > 1 && std::isfinite(height);
  if (quantity.weights == Weights::lanes && is_lanes) return sign + 1;
  return sign + (weight == std::round(weight) ? 0 : 1) + 2 * std::log2(height);
}

double worst_share(const Judgement& judgement) {
  double worst = 0;
  for (const auto& row : judgement.rows) {
    if (row.core && row.outcome == Outcome::agrees && row.exercised() &&
        std::abs(row.difference()) > worst * row.allowed)
      worst = std::abs(row.difference()) / row.allowed;
  }
  return worst;
}

double resolution_of(const Judgement& judgement) {
  return std::clamp(tuning::sigmas * worst_share(judgement), tuning::finest_share, 1.0);
}

bool has_simple_weights(std::span<const WeightedColumn> terms, const Quantity& quantity,
                        const Judgement& judgement) {
  const bool close = terms.size() == 1 || resolution_of(judgement) < 1;
  int intricate = 0;
  return std::ranges::all_of(terms, [&](const WeightedColumn& term) {
    return std::isfinite(weight_bits(term.weight, quantity)) &&
           (is_plain(term.weight) ? close || std::fmod(16 * term.weight, 1) == 0 : close && ++intricate == 1);
  });
}

bool is_complete(const Judgement& judgement) {
  const auto rows = judgement.agreed + judgement.missed + judgement.unsettled + judgement.skipped;
  return static_cast<double>(judgement.skipped) <= tuning::spare_share * static_cast<double>(rows);
}

Support weigh_evidence(const FitTarget& target, std::span<const WeightedColumn> terms,
                       const Judgement& judgement, std::size_t searched, Piece piece) {
  auto support = count_witnesses(target, terms, judgement, searched > 0, piece);
  for (std::size_t j = 0; j < terms.size(); ++j) {
    auto& term = support.terms[j];
    if (searched == 0 && term.firing == 0) continue;
    term.cost = std::min(weight_bits(terms[j].weight, *target.quantity), tuning::miss_bits) +
                std::log2(std::max<std::size_t>(searched, 1));
    if (!term.alone) term.cost = std::max(term.cost, tuning::mixed_term_bits);
    support.formula.cost += term.cost;
    if (searched == 0 || terms.size() == 1) continue;
    // Some event will always mend just one kernel.
    const double lacking = tuning::term_bits - (std::round(term.firing) > 1 ? term.bits() : 0);
    term.thin = lacking > 0;
    support.lacking = std::max(support.lacking, lacking);
  }
  if (searched > 0) support.formula.cost += static_cast<double>(terms.size() - 1);
  // A suite's controls are chosen to fire related events. On a table's, those are often silent too.
  if (searched > 0 && target.imported()) support.formula.cost += support.formula.pattern();
  // A formula that was not fitted to these kernels needs only more than any one of them can give.
  const double needed = searched == 0 ? tuning::kernel_bits + 1 : tuning::proof_bits;
  support.lacking = std::max(support.lacking, needed - support.formula.bits());
  return support;
}

}  // namespace catkit
