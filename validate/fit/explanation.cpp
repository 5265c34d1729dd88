#include "catkit/validate/fit/explanation.hpp"

#include <algorithm>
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
  std::set<std::string_view> values;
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

/// An event is not said to count a quantity whose fit offers that very event, and cannot decide.
Explanation in_accord(Explanation explanation, std::span<const Fit> fits) {
  if (explanation.terms.size() != 1 || !explanation.only.empty()) return explanation;
  for (const auto& fit : fits) {
    if (fit.quantity == explanation.terms[0].name && fit.verdict == Verdict::undetermined &&
        fit.terms.size() == 1 && fit.terms[0].name == explanation.event)
      return {.event = explanation.event,
              .remarks = {"it may count " + fit.quantity + ", which is undetermined"}};
  }
  return explanation;
}

class Explainer {
 public:
  Explainer(const Observations& observations, const LoadOptions& options)
      : observations_(observations),
        traits_(traits_of(observations)),
        columns_(quantity_columns(observations)),
        workloads_(workloads_of(columns_, observations.kernels.size())) {
    target_.tolerance.relative = options.relative.value_or(target_.tolerance.relative);
    target_.tolerance.floor = event_floor(observations);
    target_.absolute = options.absolute;
    target_.weights = Weights::lanes;
    std::unordered_map<std::string_view, std::size_t> firsts;
    for (const auto& kernel : observations.kernels)
      families_.push_back(firsts.try_emplace(kernel.family, families_.size()).first->second);
    for (const auto& quantity : observations.quantities) {
      edges_.edges.insert(edges_.edges.end(), quantity.edges.begin(), quantity.edges.end());
    }
  }

  Explanation explain(const ObservedEvent& event, std::span<const Fit> fits) {
    Explanation result{.event = event.name};
    target_.expected = event.values;
    allowed_.resize(event.values.size());
    std::vector<std::size_t> core;
    std::vector<std::size_t> edge;
    std::size_t read = 0;
    overhead_ = observations_.source == Origin::imported ? event.lowest : 0;
    for (std::size_t row = 0; row < event.values.size(); ++row) {
      allowed_[row] = (target_.tolerance.relative + 1e-9) * std::abs(event.values[row]) +
                      noise_floor(observations_, target_, row) + 1e-9;
      if (!std::isnan(event.values[row])) ++read;
      if (is_usable(event, row, allowed_[row]))
        (edge_of(observations_.kernels[row].edges, edges_) == nullptr ? core : edge).push_back(row);
      else
        target_.expected[row] = not_known;
    }
    if (take_from_fits(fits, result)) return result;
    if (2 * (core.size() + edge.size()) <= read) {
      result.kind = Explanation::Kind::unsteady;
    } else if (firing(core) + firing(edge) == 0) {
      result.kind = Explanation::Kind::silent;
    } else {
      auto both = core;
      both.insert(both.end(), edge.begin(), edge.end());
      if (!edge.empty()) fit_rows(both, {}, result);
      if (result.kind == Explanation::Kind::explained) return result;
      result = {.event = event.name};
      firing(core) > 0 ? find_terms(core, result) : find_edge_terms(edge, result);
      if (result.terms.empty()) result.remarks.push_back(where_it_fires(firing(core) > 0 ? core : edge));
      if (firing(core) > 0) remark_on_edges(edge, result);
    }
    return result;
  }

 private:
  [[nodiscard]] bool fires(std::size_t row) const { return target_.expected[row] > allowed_[row]; }
  [[nodiscard]] std::size_t firing(std::span<const std::size_t> rows) const {
    return std::ranges::count_if(rows, [&](std::size_t row) { return fires(row); });
  }

  /// The traits that have a few values at which the event fires, and others at which it never does.
  [[nodiscard]] std::vector<Confinement> confinements(std::span<const std::size_t> rows) const {
    constexpr std::size_t most = 4;
    std::vector<Confinement> result;
    for (const auto& trait : traits_) {
      Confinement confinement{&trait};
      for (const auto row : rows) {
        if (fires(row) && !trait[row].empty()) confinement.values.insert(trait[row]);
        if (confinement.values.size() > most) break;
      }
      const auto outside = [&](std::size_t row) {
        return !trait[row].empty() && !confinement.values.contains(trait[row]);
      };
      const auto count = confinement.values.size();
      if (count > 0 && count <= most && std::ranges::any_of(rows, outside))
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
    const auto none = workloads_.size();
    std::vector<std::size_t> top(none, none);
    std::vector<std::size_t> below(none);
    std::size_t pairs = 0;
    for (const auto row : rows) {
      auto& other = top[workloads_[row]];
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
        if (terms.size() != 1 || terms[0].name != result.event) return;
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
    result.remarks = edge_caveats(
        observations_, quantity,
        judge(observations_, quantity, Formula::sum(std::vector<Term>{{result.event, 1 / rate}})));
    for (const auto& other : std::span(rates).subspan(1)) result.alternatives.push_back({other.second});
    return true;
  }

  /// Whether the sum is known on most kernels that fire the event. Beyond `rows`, a mixed kernel does only
  /// some of its work in their kind, so there the event may read less than the sum, but not more.
  [[nodiscard]] bool accounts_for_event(const Problem& problem, const Candidate& candidate,
                                        std::span<const std::size_t> rows) const {
    std::vector<bool> inside(allowed_.size());
    for (const auto row : rows) inside[row] = true;
    double fired = 0;
    double unknown = 0;
    for (std::size_t row = 0; row < allowed_.size(); ++row) {
      if (!fires(row)) continue;
      double sum = 0;
      for (const auto& [column, weight] : candidate.terms)
        sum += weight * problem.events[column]->values[row];
      if (inside[row]) {
        ++fired;
        unknown += std::isnan(sum) ? 1 : 0;
      } else if (target_.expected[row] - overhead_ > sum + allowed_[row] &&
                 edge_of(observations_.kernels[row].edges, edges_) == nullptr) {
        return false;
      }
    }
    return unknown <= tuning::spare_share * fired;
  }

  /// The best formula on these rows, and then its equals. It needs the evidence that a fit does.
  [[nodiscard]] std::vector<Candidate> formulas_on(const Problem& problem,
                                                   std::span<const std::size_t> rows) const {
    const auto most_misses = tolerable_misses(rows.size(), firing(rows));
    std::vector<Candidate> equals;
    for (auto& candidate : search_formulas(problem)) {
      const bool near = candidate.simple && candidate.sound && !candidate.faults.empty() &&
                        candidate.faults.size() <= most_misses;
      if (!equals.empty() &&
          (candidate.terms.size() != equals[0].terms.size() || candidate.faults != equals[0].faults))
        continue;
      if ((candidate.proven || near) && accounts_for_event(problem, candidate, rows))
        equals.push_back(std::move(candidate));
    }
    return equals;
  }

  [[nodiscard]] Explanation describe(const Problem& problem, std::span<const Candidate> equals) const {
    const auto& best = equals[0];
    Explanation result{
        .kind = best.faults.empty() ? Explanation::Kind::explained : Explanation::Kind::approximate,
        .terms = terms_of(problem, best)};
    std::vector<std::string> missed;
    missed.reserve(best.faults.size());
    for (const auto i : best.faults) missed.push_back(observations_.kernels[problem.rows[i].row].name);
    if (!missed.empty()) result.remarks.push_back("except on " + first_few(missed));
    for (const auto& other : equals.subspan(1)) result.alternatives.push_back(terms_of(problem, other));
    return result;
  }

  /// Replaces the result by any better one on these rows. Where a formula has an awkward weight, it looks for
  /// another without that quantity.
  void fit_rows(std::span<const std::size_t> rows, const std::vector<std::string>& only,
                Explanation& result) const {
    if (defies_every_sum(rows)) return;
    std::vector<const ObservedEvent*> columns;
    for (const auto& column : columns_) {
      const auto counts = [&](std::size_t row) { return column.values[row] > 0; };
      const auto varies = [&](std::size_t row) { return column.values[row] != column.values[rows[0]]; };
      // Within one kind of kernel, a constant is the loop's own count, and would only serve as an intercept.
      if (std::ranges::any_of(rows, counts) && (only.empty() || std::ranges::any_of(rows, varies)))
        columns.push_back(&column);
    }
    for (;;) {
      auto problem = make_problem(make_target(observations_, target_, rows), columns);
      problem.own_overhead = overhead_;
      const auto equals = formulas_on(problem, rows);
      if (equals.empty()) return;
      auto found = describe(problem, equals);
      if (merit_of(found) > merit_of(result)) {
        found.event = result.event;
        found.only = only;
        result = std::move(found);
      }
      for (const auto& [column, weight] : equals[0].terms) {
        if (is_awkward(weight)) std::erase(columns, problem.events[column]);
      }
      if (columns.size() == problem.events.size() || !equals[0].faults.empty()) return;
    }
  }

  /// For an event that fires on edge kernels alone.
  void find_edge_terms(std::vector<std::size_t> rows, Explanation& result) const {
    const auto edge = [&](std::size_t row) -> const std::string& {
      return *edge_of(observations_.kernels[row].edges, edges_);
    };
    std::set<std::string> edges;
    for (const auto row : rows) {
      if (fires(row)) edges.insert(edge(row));
    }
    std::erase_if(rows, [&](std::size_t row) { return !edges.contains(edge(row)); });
    fit_rows(rows, {join(std::vector(edges.begin(), edges.end()), " or ")}, result);
  }

  /// Tries all kernels, then ever narrower kinds of them.
  void find_terms(std::span<const std::size_t> core, Explanation& result) const {
    const auto all = confinements(core);
    std::vector<unsigned> subsets(std::size_t{1} << all.size());
    for (unsigned i = 0; i < subsets.size(); ++i) subsets[i] = i;
    std::ranges::stable_sort(subsets, {}, [](unsigned subset) { return std::popcount(subset); });
    for (const auto subset : subsets) {
      std::vector<std::size_t> rows(core.begin(), core.end());
      std::vector<std::string> only;
      for (std::size_t i = 0; i < all.size(); ++i) {
        if ((subset >> i & 1) == 0) continue;
        std::erase_if(rows, [&](std::size_t row) { return !all[i].values.contains((*all[i].trait)[row]); });
        only.push_back(join(std::vector<std::string>(all[i].values.begin(), all[i].values.end()), " or "));
      }
      // Mixed kernels belong to no kind, but a kind that leaves out most of the counts explains too little.
      if (2 * firing(rows) <= firing(core)) continue;
      std::ranges::sort(only);
      fit_rows(rows, only, result);
      // What holds on all kernels is not given up for a plainer statement about some.
      if (merit_of(result) >= (subset == 0 ? Merit::awkward : Merit::plain)) return;
    }
  }

  [[nodiscard]] std::string where_it_fires(std::span<const std::size_t> rows) const {
    std::vector<bool> loud(families_.size());
    std::vector<std::string> names;
    for (const auto row : rows) {
      if (!fires(row) || loud[families_[row]]) continue;
      loud[families_[row]] = true;
      names.push_back(observations_.kernels[row].family);
    }
    if (firing(rows) > families_.size() / 2 &&
        std::ranges::all_of(rows, [&](std::size_t row) -> bool { return loud[families_[row]]; }))
      return "fires on every family of kernels";
    std::ranges::sort(names);
    return "fires on " + first_few(names);
  }

  /// Names the edges at which the terms mislead. Outside its kind of kernel, a confined event is rightly
  /// silent.
  void remark_on_edges(std::span<const std::size_t> rows, Explanation& result) const {
    if (result.terms.empty()) return;
    std::set<std::string> remarks;
    for (const auto row : rows) {
      double sum = 0;
      for (const auto& [name, weight] : result.terms)
        sum += weight * find_quantity(observations_, name)->expected[row];
      const double excess = target_.expected[row] - sum;
      if (outcome_of(excess, allowed_[row]) != Outcome::misses || (!fires(row) && !result.only.empty()))
        continue;
      const std::string verb = !fires(row) ? "misses " : sum == 0 ? "also counts " : "counts otherwise on ";
      remarks.insert(verb + *edge_of(observations_.kernels[row].edges, edges_));
    }
    result.remarks.insert(result.remarks.end(), remarks.begin(), remarks.end());
  }

  const Observations& observations_;
  std::vector<Trait> traits_;
  std::vector<ObservedEvent> columns_;
  std::vector<std::size_t> workloads_;
  std::vector<std::size_t> families_;  ///< per row, the first row of its family
  ObservedQuantity target_;            ///< the event being explained, in the role of a quantity
  Quantity edges_;                     ///< has the edges of every quantity
  std::vector<double> allowed_;        ///< per row, the tolerance for that
  double overhead_ = 0;                ///< the most that a run can cost that event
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
  constexpr std::size_t part_size = 16;
  const Explainer prepared(observations, options);
  std::vector<Explanation> result(observations.events.size());
  for_each_index((result.size() + part_size - 1) / part_size, [&](std::size_t part) {
    auto explainer = prepared;
    for (auto i = part * part_size; i < std::min(result.size(), (part + 1) * part_size); ++i)
      result[i] = in_accord(explainer.explain(observations.events[i], fits), fits);
  });
  return result;
}

}  // namespace catkit
