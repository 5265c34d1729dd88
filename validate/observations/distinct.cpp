#include "catkit/validate/observations/distinct.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// "daxpy/1000" and "daxpy_run3" without and with their last number. A number counts only in a part of its
/// own.
std::pair<std::string_view, double> stem_and_number(std::string_view name) {
  const auto digits = name.find_last_not_of("0123456789") + 1;
  const auto part = name.substr(0, digits).find_last_not_of("abcdefghijklmnopqrstuvwxyz");
  if (digits == name.size() || part == std::string_view::npos || std::isalnum(name[part] & 0xff) != 0)
    return {name, not_known};
  return {name.substr(0, digits), parse_number(name.substr(digits)).value_or(not_known)};
}

/// Repeats agree in every expectation. They have one name, or in a table are numbered from about 0.
void mark_repeats(Observations& observations) {
  auto& kernels = observations.kernels;
  const auto group = [&](auto name_of_row) {
    std::unordered_map<std::string_view, std::vector<std::size_t>> firsts;
    for (std::size_t row = 0; row < kernels.size(); ++row) {
      const auto repeats = [&](std::size_t first) {
        return std::ranges::all_of(observations.quantities, [&](const ObservedQuantity& quantity) {
          const auto& counts = quantity.expected;
          return counts[row] == counts[first] || (std::isnan(counts[row]) && std::isnan(counts[first]));
        });
      };
      auto& namesakes = firsts[name_of_row(row)];
      // Repeats follow each other or come round again soon. Looking further would take quadratic time.
      const auto end = namesakes.rbegin() + std::min<std::ptrdiff_t>(std::ssize(namesakes), 256);
      const auto first = std::find_if(namesakes.rbegin(), end, repeats);
      kernels[row].original = first != end ? *first : namesakes.emplace_back(row);
    }
  };
  const bool numbered = observations.source == Origin::imported;
  const auto stem = [&](std::size_t row) { return stem_and_number(kernels[row].name).first; };
  group([&](std::size_t row) { return numbered ? stem(row) : kernels[row].name; });
  std::vector<double> sizes(kernels.size());
  for (const auto& kernel : kernels) ++sizes[kernel.original];
  const auto is_index = [&](std::size_t row) {
    return stem_and_number(kernels[row].name).second < 2 * sizes[kernels[row].original];
  };
  if (numbered && std::ranges::count(sizes, 0.0) > 0)
    group([&](std::size_t row) { return is_index(row) ? stem(row) : kernels[row].name; });
}

/// Compares the rows of a table by how their events scale.
class RowProfiles {
 public:
  explicit RowProfiles(const Observations& observations)
      : quantities_(observations.quantities), work_(observations.kernels.size()) {
    constexpr std::size_t most_voters = 48;  // enough for a vote
    for (const auto& quantity : quantities_) {
      for (std::size_t row = 0; row < work_.size(); ++row) work_[row] += std::fmax(quantity.expected[row], 0);
    }
    if (std::ranges::any_of(work_, [](double work) { return work > Tolerance().floor; }))
      stray_ = Tolerance().floor;
    std::vector<const ObservedEvent*> varying;
    for (const auto& event : observations.events) {
      if (event.highest > 2 * event.lowest + stray_) varying.push_back(&event);
    }
    const auto stride = varying.size() / most_voters + 1;
    for (std::size_t i = 0; i < varying.size(); i += stride) {
      // Events that are proportional get one vote between them.
      const auto is_copy = [&](const ObservedEvent* other) {
        const double scale = varying[i]->highest / other->highest;
        return std::ranges::equal(varying[i]->values, other->values, [&](double a, double b) {
          return !(std::abs(a - scale * b) >
                   tuning::scales_apart * std::max(a, scale * b) + stray_ + scale * other->lowest);
        });
      };
      if (std::ranges::none_of(columns_, is_copy)) columns_.push_back(varying[i]);
    }
    cells_.resize(work_.size() * columns_.size());
    for (std::size_t row = 0; row < work_.size(); ++row) {
      for (std::size_t j = 0; j < columns_.size(); ++j)
        cells_[row * columns_.size() + j] = static_cast<float>(columns_[j]->values[row]);
    }
    for (const auto* column : columns_) {
      const bool idles = column->lowest < std::min(column->highest / 10, tuning::usual_overhead);
      idle_.push_back(stray_ + (idles ? (1 + 2 * tuning::overhead_jitter) * column->lowest : 0));
    }
  }

  /// The sum of a row's expectations.
  [[nodiscard]] double work(std::size_t row) const { return work_[row]; }

  /// Whether more events scale with the work than do not. One always does: the event that counts the work.
  [[nodiscard]] bool proportional(std::size_t large, std::size_t small) const {
    std::span a(cells_.data() + large * columns_.size(), columns_.size());
    std::span b(cells_.data() + small * columns_.size(), columns_.size());
    double factor = work_[large] > 0 ? work_[large] / work_[small] : median_ratio(a, b);
    if (factor < 1) {
      std::swap(a, b);
      factor = 1 / factor;
    }
    const auto is_apart = [&](const ObservedQuantity& quantity) {
      const double count = quantity.expected[large];
      return std::abs(count - factor * quantity.expected[small]) > tuning::scales_alike * count;
    };
    if (work_[large] > 0 && (work_[small] == 0 || std::ranges::any_of(quantities_, is_apart))) return false;
    const auto is_power_of = [&](double base) {
      const double power = std::pow(base, std::round(std::log(factor) / std::log(base)));
      return power > 1 && std::abs(factor / power - 1) <= (work_[large] > 0 ? 1e-9 : tuning::scales_alike);
    };
    // Sizes usually grow twofold or tenfold, and then less evidence will do.
    const bool usual = is_power_of(2) || is_power_of(10);
    int votes = usual ? 0 : -1;
    bool fired = false;
    for (std::size_t j = 0; j < a.size(); ++j) {
      if (std::isnan(a[j] + b[j]) || std::max(a[j], b[j]) <= idle_[j]) continue;
      fired = true;
      // Up to the event's lowest reading may be the cost of a run, which does not scale.
      const double scaled = factor * b[j];
      const double cost = std::min(columns_[j]->lowest, tuning::usual_overhead);
      const double off = std::abs(std::clamp<double>(a[j], scaled - (factor - 1) * cost, scaled) - a[j]);
      if (off <= tuning::scales_alike * a[j] + stray_) {
        votes += usual ? 2 : 1;
      } else if (off > tuning::scales_apart * std::max<double>(a[j], scaled)) {
        // Some events are erratic, but noise does not silence one.
        const bool silenced =
            std::min(a[j], b[j]) <= idle_[j] &&
            std::max<double>(a[j], scaled) > tuning::gross_factor * std::min<double>(a[j], scaled);
        votes -= silenced ? 4 : 1;
      }
    }
    return votes > 0 || (!fired && work_[large] == 0);
  }

 private:
  [[nodiscard]] double median_ratio(std::span<const float> a, std::span<const float> b) const {
    std::vector<double> ratios;
    for (std::size_t j = 0; j < a.size(); ++j) {
      if (a[j] > idle_[j] && b[j] > idle_[j]) ratios.push_back(a[j] / b[j]);
    }
    return ratios.empty() ? 1 : median_of(std::move(ratios));
  }

  std::span<const ObservedQuantity> quantities_;
  std::vector<double> work_;
  double stray_ = 0;  ///< 0 in a table of rates
  std::vector<const ObservedEvent*> columns_;
  std::vector<double> idle_;  ///< per column, the most that it reads on a kernel that does none of its work
  std::vector<float> cells_;  ///< row by row
};

/// Whether the numbers in two names are sizes, with which the work grows in one to three dimensions.
/// Between two controls, whose work is not known, `factor` is NaN.
bool names_give_sizes(double large, double small, double factor) {
  constexpr double least_size = 16;  // lower numbers count kernels or lanes
  const auto grows = [&](int power) {
    return std::abs(std::pow(large / small, power) / factor - 1) < tuning::scales_alike;
  };
  return std::min(large, small) >= least_size &&
         (std::isnan(factor) || (large > small && (grows(1) || grows(2) || grows(3))));
}

/// Leader clustering, the largest runs first. A large table compares each row with the latest leaders only.
void mark_sizes(Observations& observations) {
  auto& kernels = observations.kernels;
  const RowProfiles profiles(observations);
  std::vector<std::size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t row) { return profiles.work(row); });
  const auto most_leaders = std::max<std::size_t>(4, (1 << 17) / (kernels.size() + 1));
  std::vector<std::size_t> leaders;
  std::unordered_map<std::string_view, std::pair<std::size_t, double>> last_sizes;
  for (const auto row : order) {
    if (kernels[row].original != row) continue;
    const auto [stem, size] = stem_and_number(kernels[row].name);
    if (!std::isnan(size)) {
      const auto [last, last_size] = std::exchange(last_sizes[stem], {row, size});
      if (names_give_sizes(last_size, size, profiles.work(last) / profiles.work(row))) {
        kernels[row].distinct = kernels[last].distinct;
        continue;
      }
    }
    auto leader =
        std::ranges::find_if(leaders, [&](auto other) { return profiles.proportional(other, row); });
    if (leader == leaders.end()) {
      if (leaders.size() == most_leaders) leaders.pop_back();
      leader = leaders.insert(leaders.end(), row);
    }
    kernels[row].distinct = *leader;
    std::rotate(leaders.begin(), leader, leader + 1);
  }
}

void mark_own_work(const ObservedEvent& event, std::vector<ObservedKernel>& kernels) {
  std::optional<std::size_t> only;
  for (std::size_t row = 0; row < kernels.size(); ++row) {
    if (!(event.values[row] * tuning::gross_factor > event.highest)) continue;
    if (std::exchange(only, kernels[row].distinct).value_or(kernels[row].distinct) != only) return;
  }
  if (only) kernels[*only].own_work = std::max(kernels[*only].own_work, event.highest);
}

}  // namespace

void mark_distinct_kernels(Observations& observations) {
  mark_repeats(observations);
  for (auto& kernel : observations.kernels) kernel.distinct = kernel.original;
  if (observations.source != Origin::imported) return;
  mark_sizes(observations);
  for (auto& kernel : observations.kernels) kernel.distinct = observations.kernels[kernel.original].distinct;
  for (auto& kernel : observations.kernels) kernel.own_work = 0;
  for (const auto& event : observations.events) mark_own_work(event, observations.kernels);
}

}  // namespace catkit
