// Seeded tables with the faults of real measurements: overhead, sizes, bias, uneven noise, gaps and wild
// rows.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "catkit/harness/presets/formula.hpp"
#include "catkit/harness/recording/measurement_table.hpp"

namespace catkit::test {

/// A kernel does a few operations a small whole number of times per iteration, and an event counts each
/// operation at some rate. So unrelated events often match a kernel exactly, as they do on a real PMU.
class Generated {
 public:
  /// An odd seed lacks an event that the quantity needs.
  Generated(unsigned seed, int most_events) : lacks_event(seed % 2 == 1), random_(seed) {
    const int kernels = spread_out(3, 200);
    const int events = spread_out(2, most_events);
    overhead = one_in(2);
    biased = one_in(5);
    wild = one_in(6);
    gaps_ = one_in(4);
    const int terms = std::min(1 + below(4), events);
    operations_ = terms + 3 + below(8);
    plant(terms);
    choose_kernels(kernels, terms);
    while (std::ssize(events_) < events + (lacks_event ? 1 : 0)) add_decoy(terms);
    measure();
  }

  bool lacks_event;
  bool overhead = false;
  bool biased = false;
  bool wild = false;
  int exercising = 0;  ///< the distinct kernels on which the quantity is not zero
  int rarest = 0;      ///< the fewest distinct kernels that fire one of the true events
  std::vector<Term> truth;
  MeasurementTable table;

  /// Whether it is over twice the tolerance off on a fresh kernel, made of the operations that the table's
  /// do.
  [[nodiscard]] bool is_false(const std::vector<Term>& terms) {
    for (int fresh = 0; fresh < 200; ++fresh) {
      auto kernel = any_kernel();
      for (int op = 0; op < operations_; ++op) {
        if (std::ranges::none_of(kernels_, [&](const Rates& each) { return each[op] > 0; })) kernel[op] = 0;
      }
      double value = 0;
      double gross = 0;
      for (const auto& [name, weight] : terms) {
        const auto& event = events_[std::stoi(name.substr(1))];
        const double part = weight * (count(event.rates, kernel) + event.erratic);
        value += part;
        gross += std::abs(part);
      }
      // The default tolerance, for a run of a million iterations.
      const double expected = count(quantity_, kernel);
      const double tolerance = 50e-6 + (expected > 0 ? 0.01 * expected : 0.0005 * gross);
      if (std::abs(value - expected) > 2 * tolerance) return true;
    }
    return false;
  }

 private:
  using Rates = std::vector<double>;  ///< per operation
  struct Event {
    Rates rates;
    double noise = 0;    ///< the largest, as a share of the count
    double erratic = 0;  ///< the most that it counts per iteration, whatever the kernel does
  };

  int below(int end) { return static_cast<int>(random_() % static_cast<unsigned>(end)); }
  bool one_in(int odds) { return below(odds) == 0; }
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_()) / 0x1p32;
  }
  int spread_out(int low, int high) {
    return static_cast<int>(std::exp(between(std::log(low), std::log(high + 1))));
  }
  static double count(const Rates& rates, const Rates& kernel) {
    return std::inner_product(rates.begin(), rates.end(), kernel.begin(), 0.0);
  }

  /// Event j counts operation j. In a difference, the first also counts what the last takes away.
  void plant(int terms) {
    constexpr std::array weights{1.0, 1.0, 1.0, 2.0, 4.0, 8.0};
    quantity_.resize(operations_);
    for (int j = 0; j < terms; ++j) {
      events_.push_back({Rates(operations_), one_in(3) ? 0 : between(0, 0.003)});
      events_[j].rates[j] = 1;
      quantity_[j] = weights[below(weights.size())];
      truth.push_back({fmt::format("e{}", j), quantity_[j]});
    }
    if (terms > 1 && one_in(4)) {
      events_[0].rates[terms - 1] = 1;
      quantity_[terms - 1] = 0;
      truth.back().weight = -truth[0].weight;
      // Noise does not cancel, so with more of it the right formula would itself be outside the tolerance.
      for (auto* event : {&events_.front(), &events_.back()}) event->noise /= 10;
    }
    if (!biased) return;
    const double bias = 1 + (one_in(2) ? 1 : -1) * std::exp(between(std::log(0.002), std::log(0.2)));
    for (double& rate : events_[below(terms)].rates) rate *= bias;
  }

  Rates any_kernel() {
    Rates kernel(operations_);
    for (int parts = 1 + below(5); parts > 0; --parts)
      kernel[below(operations_)] = 1 + below(one_in(2) ? 4 : 12);
    kernel.back() = 1;  // the loop
    return kernel;
  }

  void choose_kernels(int wanted, int terms) {
    std::set<Rates> kernels;
    while (std::ssize(kernels) < wanted) {
      if (auto kernel = any_kernel(); kernels.insert(kernel).second) kernels_.push_back(kernel);
    }
    exercising = static_cast<int>(
        std::ranges::count_if(kernels_, [&](auto& each) { return count(quantity_, each) > 0; }));
    rarest = wanted;
    for (int j = 0; j < terms; ++j)
      rarest =
          std::min<int>(rarest, std::ranges::count_if(kernels_, [&](auto& each) { return each[j] > 0; }));
  }

  void add_decoy(int terms) {
    Event decoy{Rates(operations_), one_in(2) ? 0 : between(0, 0.01)};
    const auto other = [&] { return terms + below(operations_ - terms); };
    switch (below(8)) {
      case 0:  // a true event that also counts something else
        decoy.rates = events_[below(terms)].rates;
        decoy.rates[other()] += 1;
        break;
      case 1:  // a true event, too noisy to be of use
        decoy = {events_[below(terms)].rates, between(0.05, 0.3)};
        break;
      case 2:
      case 3:  // something else
        decoy.rates[other()] = 1 + below(2);
        break;
      case 4:  // a class of operations
        for (auto& rate : decoy.rates) rate = one_in(3) ? 1 : 0;
        break;
      case 5:  // like cycles
        for (auto& rate : decoy.rates) rate = between(0.1, 4);
        decoy.noise = between(0.002, 0.05);
        break;
      case 6:  // like cache misses
        decoy.erratic = between(0.001, 1);
        break;
      default:  // nothing but overhead
        break;
    }
    events_.push_back(decoy);
  }

  void measure() {
    const int sizes = one_in(2) ? 1 : 2 + below(4);
    const bool named = one_in(2);
    const bool same_length = one_in(2);
    table.quantities = {{"work"}};
    std::vector<std::pair<const Rates*, double>> runs;
    for (const auto& kernel : kernels_) {
      const int shortest = 1000 * (same_length ? 100 : spread_out(10, 1000));
      for (int size = 0; size < sizes; ++size) {
        runs.emplace_back(&kernel, shortest << size);
        table.kernels.push_back(named ? fmt::format("k{}/{}", &kernel - kernels_.data(), shortest << size)
                                      : fmt::format("row{}", runs.size()));
        table.quantities[0].values.push_back(count(quantity_, kernel) * runs.back().second);
      }
    }
    const std::size_t wild_row = wild ? random_() % runs.size() : runs.size();
    const bool all_wild = one_in(2);
    for (std::size_t j = lacks_event ? 1 : 0; j < events_.size(); ++j) {
      const auto& event = events_[j];
      const double cost = overhead ? spread_out(20, 5000) : 0;
      auto& column = table.events.emplace_back(MeasurementTable::Column{fmt::format("e{}", j)}).values;
      for (const auto& [kernel, iterations] : runs) {
        double value = iterations * (count(event.rates, *kernel) * (1 + event.noise * between(-1, 1)) +
                                     event.erratic * between(0, 1));
        if (column.size() == wild_row && (all_wild || one_in(3))) value *= between(1.2, 4);
        column.push_back(gaps_ && one_in(50) ? NAN : std::round(value + cost * between(0.9, 1.1)));
      }
    }
  }

  std::mt19937 random_;
  bool gaps_ = false;
  int operations_ = 0;
  Rates quantity_;
  std::vector<Event> events_;
  std::vector<Rates> kernels_;
};

}  // namespace catkit::test
