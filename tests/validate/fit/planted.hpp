// Tables of counts with a known formula planted among decoys, for the tests and the speed comparisons.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "catkit/harness/presets/formula.hpp"
#include "catkit/harness/recording/measurement_table.hpp"

namespace catkit::test {

struct PlantedShape {
  int terms = 4;
  int decoys = 60;
  int families = 24;
  int kernels = 6;  ///< per family
  bool remove_needed_event = false;
};

/// Each family of kernels does a few hidden activities in varying amounts, and every event counts some of
/// them. The quantity is the sum of the first activities; the true events count those at other rates, and
/// where one subtracts, another counts too much.
class Planted {
 public:
  Planted(unsigned seed, const PlantedShape& shape)
      : random_(seed), shape_(shape), activities_(shape.terms + 8) {
    choose_families();
    plant_terms();
    for (int i = 0; i < shape.decoys; ++i) add_decoy(i);
    if (shape.remove_needed_event) events_.erase(events_.begin());
    std::shuffle(events_.begin(), events_.end(), random_);
    measure();
  }

  [[nodiscard]] const MeasurementTable& table() const { return table_; }

  /// Whether the formula counts each activity within 1% of the quantity, in each family that does it.
  [[nodiscard]] bool is_right(const std::vector<Term>& terms) const {
    for (int family = 0; family < shape_.families; ++family) {
      for (const int activity : families_[family]) {
        double rate = 0;
        for (const auto& term : terms)
          rate += term.weight * events_[std::stoi(term.name.substr(1))].rate(family, activity);
        if (std::abs(rate - quantity_[activity]) > 0.01) return false;
      }
    }
    return true;
  }

 private:
  struct Event {
    std::vector<double> rates;  ///< per activity
    double noise = 0;           ///< the largest, as a share of the count
    int odd_family = -1;        ///< where it counts `odd_factor` times as much
    double odd_factor = 1;

    [[nodiscard]] double rate(int family, int activity) const {
      return rates[activity] * (family == odd_family ? odd_factor : 1);
    }
  };

  int below(int end) { return static_cast<int>(random_() % static_cast<unsigned>(end)); }
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_()) / 0x1p32;
  }

  void choose_families() {
    families_.resize(shape_.families);
    for (int slot = 0; slot < 2 * std::max(activities_, shape_.families); ++slot) {
      const int activity = slot < 2 * activities_ ? slot / 2 : below(activities_);
      auto* family = &families_[slot < shape_.families ? slot : below(shape_.families)];
      while (std::ranges::count(*family, activity) > 0) family = &families_[below(shape_.families)];
      family->push_back(activity);
    }
    // With a single activity, a family would be one kernel at several sizes.
    for (auto& family : families_) {
      if (family.size() == 1) family.push_back(family[0] == activities_ - 1 ? shape_.terms : activities_ - 1);
    }
  }

  void plant_terms() {
    constexpr std::array weights{1.0, 1.0, 1.0, 2.0, 2.0, 4.0, 8.0, 16.0, 3.0, 0.5, 0.25, 1.5};
    quantity_.resize(activities_);
    for (int j = 0; j < shape_.terms; ++j) {
      Event event{std::vector<double>(activities_), 0.003};
      event.rates[j] = 1 / weights[below(weights.size())];
      const int host = j > 0 && below(4) == 0 ? below(j) : -1;
      if (host >= 0 && quantity_[host] == 1) {
        // Noise in proportion would not cancel, and then no formula would be within tolerance.
        events_[host].rates[j] = events_[host].rates[host];
        events_[host].noise = event.noise = 0;
      } else {
        quantity_[j] = 1;
      }
      events_.push_back(event);
    }
  }

  /// With the first event to be removed, no decoy may give it back: that would be a right formula again.
  void add_decoy(int number) {
    const int first = shape_.remove_needed_event ? 1 : 0;
    const auto any_true = [&] { return events_[first + below(shape_.terms - first)]; };
    Event decoy{std::vector<double>(activities_), between(0, 0.003)};
    if (number < shape_.terms) {  // a near-copy, which differs on one family
      decoy = events_[number];
      do {
        decoy.odd_family = below(shape_.families);
      } while (std::count(families_[decoy.odd_family].begin(), families_[decoy.odd_family].end(), number) ==
               0);
      decoy.odd_factor = below(3) == 0 ? 2 * below(2) : between(1.1, 1.6);
    } else if (number % 5 == 0 && shape_.terms > first) {  // a sum of true events
      for (int parts = 2 + below(2); parts > 0; --parts) {
        const auto part = any_true();
        for (int a = 0; a < activities_; ++a) decoy.rates[a] += part.rates[a];
      }
      decoy.noise = 0;
    } else if (number % 5 == 1) {  // a true event, too noisy to be of use
      decoy.rates = events_[below(shape_.terms)].rates;
      decoy.noise = between(0.05, 0.3);
    } else if (number % 5 == 2) {  // something else entirely, or nothing
      decoy.rates[shape_.terms + below(activities_ - shape_.terms)] = below(4);
    } else {  // like cycles or micro-operations: a bit of everything
      for (auto& rate : decoy.rates) rate = below(2) * between(0.1, 4);
      decoy.noise = between(0.002, 0.05);
    }
    events_.push_back(decoy);
  }

  void measure() {
    table_.quantities = {{"planted"}};
    for (std::size_t j = 0; j < events_.size(); ++j) table_.events.push_back({"e" + std::to_string(j)});
    for (int family = 0; family < shape_.families; ++family) {
      for (int kernel = 0; kernel < shape_.kernels; ++kernel) {
        table_.kernels.push_back("f" + std::to_string(family) + "/k" + std::to_string(kernel) + "/0");
        std::map<int, double> amounts;
        double expected = 0;
        for (const int activity : families_[family]) {
          expected += quantity_[activity] * (amounts[activity] = 48'000.0 * (1 + below(20)));
        }
        table_.quantities[0].values.push_back(expected);
        for (std::size_t j = 0; j < events_.size(); ++j) {
          double count = 0;
          for (const auto& [activity, amount] : amounts) count += amount * events_[j].rate(family, activity);
          const int strays = below(8) == 0 ? 1 : 0;
          table_.events[j].values.push_back(std::round(count * (1 + events_[j].noise * between(-1, 1))) +
                                            strays);
        }
      }
    }
  }

  std::mt19937 random_;
  PlantedShape shape_;
  int activities_;
  std::vector<std::vector<int>> families_;
  std::vector<double> quantity_;  ///< its rate per activity
  std::vector<Event> events_;
  MeasurementTable table_;
};

}  // namespace catkit::test
