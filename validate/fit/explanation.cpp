#include "catkit/validate/fit/explanation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "catkit/base/parallel.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/validate/fit/assessment.hpp"
#include "catkit/validate/fit/search.hpp"
#include "catkit/validate/fit/traits.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// A trait, and the values of it at which an event fires.
struct Confinement {
  const Trait* trait;
  std::set<std::size_t> values;
};

/// The quantities as columns. A sum of others is left out, so that each part gets its own weight.
std::vector<ObservedEvent> quantity_columns(const Observations& observations) {
  std::vector<ObservedEvent> columns;
  for (const auto& quantity : observations.quantities) {
    const auto* shipped = find_quantity(shipped_quantities(), quantity.name);
    const auto known = [&](const std::string& name) { return find_quantity(observations, name) != nullptr; };
    if (shipped != nullptr && shipped->derived && std::ranges::all_of(shipped->derived->names(), known))
      continue;
    columns.push_back({{.name = quantity.name}, quantity.expected});
    find_range(columns.back());
  }
  std::ranges::sort(columns, {}, &ObservedEvent::name);
  return columns;
}

/// "2 per FMA, 1 per add" says more than "1/4 per operation", or than "1 per instruction, -2 per branch".
bool is_awkward(double weight) { return weight < 0 || weight != std::round(weight); }

/// Per row, a number that rows share only if every quantity is known and equal on them.
std::vector<std::size_t> workloads_of(std::span<const ObservedEvent> columns, std::size_t rows) {
  std::map<std::vector<double>, std::size_t> firsts;
  std::vector<std::size_t> workloads;
  std::vector<double> counts;
  for (std::size_t row = 0; row < rows; ++row) {
    counts.clear();
    for (const auto& column : columns) counts.push_back(column.values[row]);
    const bool known = std::ranges::none_of(counts, [](double count) { return std::isnan(count); });
    workloads.push_back(known ? firsts.try_emplace(counts, row).first->second : row);
  }
  return workloads;
}

/// Of so many rows, on `fired` of which the event fires.
std::size_t tolerable_misses(std::size_t rows, std::size_t fired) { return std::min(fired / 3, rows / 10); }

enum class Merit { none, approximate, awkward, plain };

Merit merit_of(const Explanation& explanation) {
  if (explanation.terms.empty()) return Merit::none;
  const bool awkward = std::ranges::any_of(explanation.terms, is_awkward, &Term::weight);
  // Among a few kernels, some long sum with odd weights will always hold.
  if (awkward && !explanation.only.empty() && explanation.terms.size() > 2) return Merit::none;
  if (explanation.kind == Explanation::Kind::explained) return awkward ? Merit::awkward : Merit::plain;
  return awkward ? Merit::none : Merit::approximate;
}

/// What the explanations of all events share.
struct KernelFacts {
  explicit KernelFacts(const Observations& observations)
      : traits(traits_of(observations)),
        columns(quantity_columns(observations)),
        same_work(workloads_of(columns, observations.kernels.size())) {
    std::unordered_map<std::string_view, std::size_t> firsts;
    for (const auto& kernel : observations.kernels)
      families.push_back(firsts.try_emplace(kernel.family, families.size()).first->second);
  }

  std::vector<Trait> traits;
  std::vector<ObservedEvent> columns;
  std::vector<std::size_t> same_work;  ///< as workloads_of() gives
  std::vector<std::size_t> families;   ///< per row, the first row of its family
};

/// Explains one event, which takes the role of a quantity. `role` gives its tolerance and its edges.
class Explainer {
 public:
  Explainer(const Observations& observations, const KernelFacts& work, ObservedQuantity role,
            const ObservedEvent& event)
      : observations_(observations),
        work_(work),
        event_(event),
        role_(std::move(role)),
        target_(role_),
        overhead_(observations.source == Origin::imported ? event.lowest : 0) {
    target_.edges.clear();
    target_.expected = event.values;
    allowed_.resize(event.values.size());
    for (std::size_t row = 0; row < event.values.size(); ++row) {
      allowed_[row] = (target_.tolerance.relative + 1e-9) * std::abs(event.values[row]) +
                      noise_floor(observations_, target_, row) + 1e-9;
      if (is_usable(event, row, allowed_[row]))
        (edge(row) == nullptr ? core_ : edge_).push_back(row);
      else
        target_.expected[row] = not_known;
    }
  }

  [[nodiscard]] Explanation explain(std::span<const Fit> fits) const {
    Explanation result;
    if (take_from_fits(fits, result)) return result;
    auto both = core_;
    both.insert(both.end(), edge_.begin(), edge_.end());
    if (2 * std::ssize(both) <= std::ranges::count_if(event_.values, [](double v) { return !std::isnan(v); }))
      return {.kind = Explanation::Kind::unsteady};
    if (firing(both) == 0) return {.kind = Explanation::Kind::silent};
    if (!edge_.empty()) fit_rows(both, {}, result);
    if (result.kind != Explanation::Kind::explained) {
      result = {};
      firing(core_) > 0 ? find_terms(result) : find_edge_terms(result);
    }
    if (result.terms.empty()) return {.remarks = {where_it_fires(firing(core_) > 0 ? core_ : edge_)}};
    return judged_forwards(std::move(result));
  }

 private:
  [[nodiscard]] const std::string* edge(std::size_t row) const {
    return edge_of(observations_.kernels[row].edges, role_);
  }
  [[nodiscard]] bool fires(std::size_t row) const { return target_.expected[row] > allowed_[row]; }
  [[nodiscard]] std::size_t firing(std::span<const std::size_t> rows) const {
    return std::ranges::count_if(rows, [&](std::size_t row) { return fires(row); });
  }

  /// Per row, what the terms say that the event reads.
  [[nodiscard]] std::vector<double> sum_of(std::span<const Term> terms) const {
    std::vector<double> sum(allowed_.size());
    for (const auto& [name, weight] : terms) {
      const auto& counts = find_quantity(observations_, name)->expected;
      for (std::size_t row = 0; row < sum.size(); ++row) sum[row] += weight * counts[row];
    }
    return sum;
  }

  /// The search fits in reverse. What it finds is judged as a fit is, with the event as the formula and the
  /// terms as the true count. Outside its kind of kernel, a confined event is rightly silent.
  [[nodiscard]] Explanation judged_forwards(Explanation result) const {
    auto sum = role_;
    sum.expected = sum_of(result.terms);
    for (std::size_t row = 0; row < sum.expected.size(); ++row) {
      if (!result.only.empty() && !fires(row)) sum.expected[row] = not_known;
    }
    const auto judgement = judge(make_target(observations_, sum), std::array{WeightedColumn{&event_, 1}});
    const auto& [name, rate] = result.terms[0];
    const auto& quantity = *find_quantity(observations_, name);
    bool decided = judgement.overhead_shown;
    // One term is a formula for that quantity, and needs all that its fit would.
    if (result.terms.size() == 1 && result.only.empty() && quantity.requested) {
      const auto target = make_target(observations_, quantity);
      decided = assess_formula(target, formula_at(rate), observations_.events.size()).gaps.empty();
    }
    const auto names = join(texts_of(result.terms, &Term::name), " and ");
    if (!decided) return {.remarks = {"it may count " + names + ", which is undetermined"}};
    if (firing(core_) > 0)
      std::ranges::move(edge_caveats(observations_, sum, judgement), std::back_inserter(result.remarks));
    return result;
  }

  /// The event as a formula for a quantity that it counts at this rate.
  [[nodiscard]] Formula formula_at(double rate) const {
    return Formula::sum(std::array{Term{event_.name, 1 / rate}});
  }

  /// The traits that have a few values at which the event fires, and others at which it never does.
  [[nodiscard]] std::vector<Confinement> confinements() const {
    constexpr std::size_t most = 4;
    std::vector<Confinement> result;
    for (const auto& trait : work_.traits) {
      Confinement confinement{&trait};
      for (const auto row : core_) {
        if (fires(row) && trait.values[row] != 0) confinement.values.insert(trait.values[row]);
        if (confinement.values.size() > most) break;
      }
      const auto outside = [&](std::size_t row) {
        return trait.values[row] != 0 && !confinement.values.contains(trait.values[row]);
      };
      const auto count = confinement.values.size();
      if (count > 0 && count <= most && std::ranges::any_of(core_, outside))
        result.push_back(std::move(confinement));
    }
    std::ranges::stable_sort(result, {}, [](const Confinement& each) { return each.values.size(); });
    if (result.size() > most) result.resize(most);
    return result;
  }

  /// A sum of quantities has one value on rows that did the same work. So of any two such rows that read far
  /// apart it misses one, and pairing them off rules most events out with no search.
  [[nodiscard]] bool defies_every_sum(std::span<const std::size_t> rows) const {
    const auto most = tolerable_misses(rows.size(), firing(rows));
    // A stack of unpaired rows for each workload, linked through `below`.
    const auto none = allowed_.size();
    std::vector<std::size_t> top(none, none);
    std::vector<std::size_t> below(none);
    std::size_t pairs = 0;
    for (const auto row : rows) {
      auto& other = top[work_.same_work[row]];
      if (other == none ||
          std::abs(target_.expected[row] - target_.expected[other]) <= allowed_[row] + allowed_[other]) {
        below[row] = std::exchange(other, row);
      } else if (other = below[other]; ++pairs > most) {
        return true;
      }
    }
    return false;
  }

  /// An event that is by itself a verified formula counts that quantity. The tightest tolerance says most.
  bool take_from_fits(std::span<const Fit> fits, Explanation& result) const {
    std::vector<std::pair<std::pair<double, bool>, Term>> rates;
    for (const auto& fit : fits) {
      if (fit.verdict != Verdict::verified) continue;
      const auto take = [&](const std::vector<Term>& terms) {
        if (terms.size() != 1 || terms[0].name != event_.name) return;
        const auto& quantity = *find_quantity(observations_, fit.quantity);
        rates.push_back({{quantity.tolerance.relative, quantity.derived.has_value()},
                         {fit.quantity, 1 / terms[0].weight}});
      };
      take(fit.terms);
      std::ranges::for_each(fit.alternatives, take);
    }
    if (rates.empty()) return false;
    std::ranges::stable_sort(rates, {}, [](const auto& rate) { return rate.first; });
    result.kind = Explanation::Kind::explained;
    const auto& [name, rate] = result.terms.emplace_back(rates[0].second);
    const auto& quantity = *find_quantity(observations_, name);
    result.remarks = edge_caveats(observations_, quantity, judge(observations_, quantity, formula_at(rate)));
    for (const auto& other : std::span(rates).subspan(1)) result.alternatives.push_back({other.second});
    return true;
  }

  /// Whether there are counts for most of the rows that fire the event.
  [[nodiscard]] bool is_known(std::span<const double> counts, std::span<const std::size_t> rows) const {
    const auto unknown =
        std::ranges::count_if(rows, [&](auto row) { return std::isnan(counts[row]) && fires(row); });
    return unknown == 0 ||
           static_cast<double>(unknown) <= tuning::spare_share * static_cast<double>(firing(rows));
  }

  /// Beyond `rows`, a mixed kernel does only some of its work in their kind, so there the event may read less
  /// than the sum, but not more.
  [[nodiscard]] bool accounts_for_event(std::span<const Term> terms,
                                        std::span<const std::size_t> rows) const {
    auto sum = sum_of(terms);
    if (!is_known(sum, rows)) return false;
    for (const auto row : rows) sum[row] = not_known;
    return std::ranges::none_of(core_, [&](std::size_t row) {
      return fires(row) && target_.expected[row] - overhead_ > sum[row] + allowed_[row];
    });
  }

  /// The best formula on these rows, with its equals. It needs the evidence that a fit does.
  [[nodiscard]] Explanation best_on(const Problem& problem, std::span<const std::size_t> rows) const {
    const auto most_misses = tolerable_misses(rows.size(), firing(rows));
    Explanation result;
    std::vector<std::size_t> faults;
    for (const auto& candidate : search_formulas(problem)) {
      const bool near = candidate.simple && candidate.sound && !candidate.faults.empty() &&
                        candidate.faults.size() <= most_misses;
      auto terms = terms_of(problem, candidate);
      const bool equal = terms.size() == result.terms.size() && candidate.faults == faults;
      if (!(result.terms.empty() || equal) || !(candidate.proven || near) || !accounts_for_event(terms, rows))
        continue;
      (equal ? result.alternatives.emplace_back() : result.terms) = std::move(terms);
      faults = candidate.faults;
    }
    result.kind = faults.empty() ? Explanation::Kind::explained : Explanation::Kind::approximate;
    const auto kernel = [&](std::size_t i) { return problem.kernel(problem.rows[i]).name; };
    if (!faults.empty()) result.remarks = {"except on " + first_few(texts_of(faults, kernel))};
    return result;
  }

  /// Replaces the result by any better one on these rows. Where a formula has an awkward weight, it looks for
  /// another without that quantity.
  void fit_rows(std::span<const std::size_t> rows, const std::vector<std::string>& only,
                Explanation& result) const {
    if (defies_every_sum(rows)) return;
    std::vector<const ObservedEvent*> columns;
    for (const auto& column : work_.columns) {
      const auto counts = [&](std::size_t row) { return column.values[row] > 0; };
      if (!is_known(column.values, rows)) continue;
      const auto varies = [&](std::size_t row) { return column.values[row] != column.values[rows[0]]; };
      // Within one kind of kernel, a constant is the loop's own count, and would only serve as an intercept.
      if (std::ranges::any_of(rows, counts) && (only.empty() || std::ranges::any_of(rows, varies)))
        columns.push_back(&column);
    }
    for (;;) {
      auto problem = make_problem(make_target(observations_, target_, rows), columns);
      problem.own_overhead = overhead_;
      auto found = best_on(problem, rows);
      found.only = only;
      if (merit_of(found) > merit_of(result)) result = found;
      for (const auto& term : found.terms) {
        if (is_awkward(term.weight))
          std::erase_if(columns, [&](auto* each) { return each->name == term.name; });
      }
      if (columns.size() == problem.events.size() || found.kind != Explanation::Kind::explained) return;
    }
  }

  /// For an event that fires on edge kernels alone.
  void find_edge_terms(Explanation& result) const {
    std::set<std::string> edges;
    for (const auto row : edge_) {
      if (fires(row)) edges.insert(*edge(row));
    }
    auto rows = edge_;
    std::erase_if(rows, [&](std::size_t row) { return !edges.contains(*edge(row)); });
    fit_rows(rows, {join(texts_of(edges), " or ")}, result);
  }

  /// Tries all kernels, then ever narrower kinds of them.
  void find_terms(Explanation& result) const {
    const auto all = confinements();
    std::vector<unsigned> subsets(std::size_t{1} << all.size());
    for (unsigned i = 0; i < subsets.size(); ++i) subsets[i] = i;
    std::ranges::stable_sort(subsets, {}, [](unsigned subset) { return std::popcount(subset); });
    for (const auto subset : subsets) {
      auto rows = core_;
      std::vector<std::string> only;
      for (std::size_t i = 0; i < all.size(); ++i) {
        if ((subset >> i & 1) == 0) continue;
        const auto& trait = *all[i].trait;
        std::erase_if(rows, [&](std::size_t row) { return !all[i].values.contains(trait.values[row]); });
        auto names = texts_of(all[i].values, [&](std::size_t value) { return trait.names[value]; });
        std::ranges::sort(names);
        only.push_back(join(names, " or "));
      }
      // Mixed kernels belong to no kind, but a kind that leaves out most of the counts explains too little.
      if (2 * firing(rows) <= firing(core_)) continue;
      std::ranges::sort(only);
      fit_rows(rows, only, result);
      // What holds on all kernels is not given up for a plainer statement about some.
      if (merit_of(result) >= (subset == 0 ? Merit::awkward : Merit::plain)) return;
    }
  }

  [[nodiscard]] std::string where_it_fires(std::span<const std::size_t> rows) const {
    std::vector<bool> loud(work_.families.size());
    std::vector<std::string> names;
    for (const auto row : rows) {
      if (!fires(row) || loud[work_.families[row]]) continue;
      loud[work_.families[row]] = true;
      names.push_back(observations_.kernels[row].family);
    }
    if (firing(rows) > work_.families.size() / 2 &&
        std::ranges::all_of(rows, [&](std::size_t row) -> bool { return loud[work_.families[row]]; }))
      return "fires on every family of kernels";
    std::ranges::sort(names);
    return "fires on " + first_few(names);
  }

  const Observations& observations_;
  const KernelFacts& work_;
  const ObservedEvent& event_;
  ObservedQuantity role_;
  ObservedQuantity target_;        ///< with the event's usable readings, and no edges
  double overhead_;                ///< the most that a run can cost the event
  std::vector<double> allowed_;    ///< per row, the tolerance
  std::vector<std::size_t> core_;  ///< the rows that have a usable reading, and are no quantity's edge
  std::vector<std::size_t> edge_;
};

}  // namespace

std::string_view name_of(Explanation::Kind kind) {
  constexpr std::array<std::string_view, 5> names{"explained", "approximate", "unexplained", "silent",
                                                  "unsteady"};
  return names[static_cast<std::size_t>(kind)];
}

double event_floor(const Observations& observations) {
  std::optional<double> highest;
  for (const auto& quantity : observations.quantities) {
    if (quantity.requested) highest = std::max(highest.value_or(0), quantity.tolerance.floor);
  }
  return std::min(highest.value_or(Tolerance().floor), Tolerance().floor);
}

std::vector<Explanation> explain_events(const Observations& observations, std::span<const Fit> fits,
                                        const LoadOptions& options) {
  ObservedQuantity role{{.weights = Weights::lanes}};
  role.tolerance = {options.relative.value_or(Tolerance().relative), event_floor(observations)};
  role.absolute = options.absolute;
  for (const auto& quantity : observations.quantities)
    std::ranges::copy(quantity.edges, std::back_inserter(role.edges));
  const KernelFacts work(observations);
  std::vector<Explanation> result(observations.events.size());
  for_each_index(result.size(), [&](std::size_t i) {
    result[i] = Explainer(observations, work, role, observations.events[i]).explain(fits);
    result[i].event = observations.events[i].name;
  });
  return result;
}

}  // namespace catkit
