// The FLOPs recording of one node of a made-up cluster, with the noise that silicon has.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "catkit/harness/recording/recording.hpp"

namespace catkit::test {

/// 100 kernels. PAPI_DP_OPS is DOUBLE_1 + 2*DOUBLE_2 + 4*DOUBLE_4, PAPI_SP_OPS is like it, PAPI_TOT_INS is
/// RETIRED, and no event gives PAPI_FMA_INS. Of the other events, EXACT_n are multiples of the instructions,
/// TIMED_n depend on the node's clock, NOISY_n scatter by a third, and RARE_n are a few stray counts.
class MadeUpNode {
 public:
  MadeUpNode(int number, int other_events) : random_(number) {
    recording.machine = {"Madeup-1-01", "Made-up CPU", "x86_64", "", "", fmt::format("node{:04}", number)};
    recording.machine.topology =
        Topology{.sockets = {{0, 1}}, .cores = {{0}, {1}}, .numa_nodes = {{0, 1LL << 36, {0, 1}}}};
    recording.quantities = {{.name = "fp64_ops", .preset = "PAPI_DP_OPS", .edges = {"x87"}},
                            {.name = "fp32_ops", .preset = "PAPI_SP_OPS"},
                            {.name = "fma_instructions", .preset = "PAPI_FMA_INS"},
                            {.name = "instructions", .preset = "PAPI_TOT_INS"}};
    add_kernels();
    add_counts();
    for (int i = 0; i < other_events; ++i) add_other_event(i);
    // Now and then a reading is wild, or is known to be unsteady.
    for (auto& kernel : recording.kernels) {
      for (auto& reading : kernel.readings) {
        const auto draw = random_() % 5000;
        if (draw < 5) reading.value = *reading.value * 1.5 + 1;
        if (draw > 0 && draw < 5) reading = {reading.value, *reading.value / 3, Status::unstable};
      }
    }
    const double clock = scatter(0.03);
    recording.caches = {{1, 32768 * scatter(0.05), 1.25 / clock}, {2, 1048576 * scatter(0.08), 4.5 / clock}};
    for (const auto& [row, rate] : {std::pair{"single", 96.0}, {"double", 48.0}}) {
      recording.characteristics.push_back(
          {"GFLOP/s on one core", row, "128-bit", rate / 2 * clock * scatter(0.01)});
      recording.characteristics.push_back(
          {"GFLOP/s on one core", row, "256-bit", rate * clock * scatter(0.01)});
    }
  }

  [[nodiscard]] std::ptrdiff_t column(const std::string& event) const {
    return std::ranges::find(recording.events, event, &RecordedEvent::name) - recording.events.begin();
  }
  void scale(const std::string& event, double factor) {
    for (auto& kernel : recording.kernels) *kernel.readings.at(column(event)).value *= factor;
  }
  /// On every kernel but the first `spared`.
  void spoil(const std::string& event, Status status, std::size_t spared = 0) {
    for (auto& kernel : std::span(recording.kernels).subspan(spared))
      kernel.readings.at(column(event)).status = status;
  }

  Recording recording{.source = Origin::hardware, .pmu = "madeup", .suite = "flops"};

 private:
  struct Work {
    double operations = 0;  ///< per lane
    int bits = 0;
    int lanes = 0;  ///< 0 for x87
    double instructions = 0;
  };

  double scatter(double sigma) { return std::exp(sigma * std::normal_distribution<>()(random_)); }

  void add_kernel(const std::string& family, const Work& work, double fmas) {
    const double flops = work.operations * std::max(work.lanes, 1);
    work_.push_back(work);
    recording.kernels.push_back(
        {.name = fmt::format("{}/{}x{}/{}", family, work.lanes, work.bits, work.instructions),
         .family = family,
         .parameters = {{"bits", std::to_string(work.bits)}, {"lanes", std::to_string(work.lanes)}},
         .expect = {{"fp64_ops", work.bits == 64 ? flops : 0},
                    {"fp32_ops", work.bits == 32 ? flops : 0},
                    {"fma_instructions", fmas},
                    {"instructions", work.instructions}},
         .resolution = 1e-4});
    if (family == "x87") recording.kernels.back().edges = {"x87"};
  }

  void add_kernels() {
    for (const double unroll : {12, 20, 28, 36}) {
      for (const int bits : {32, 64}) {
        for (const int lanes : {1, 2, 4}) {
          add_kernel("add", {unroll, bits, lanes, unroll + 2}, 0);
          add_kernel("mul", {unroll, bits, lanes, unroll + 2 + lanes}, 0);
          add_kernel("fma", {2 * unroll, bits, lanes, unroll + 3}, unroll);
        }
      }
      for (int more = 2; more < 8; ++more) add_kernel("control", {.instructions = unroll + more}, 0);
      add_kernel("x87", {unroll, 64, 0, unroll + 2}, 0);
    }
  }

  template <typename Count>
  void add_event(const std::string& name, double sigma, Count count) {
    recording.events.push_back({name, fmt::format("r{:x}", recording.events.size() + 1)});
    for (std::size_t i = 0; i < work_.size(); ++i) {
      const double value = count(work_[i]) * scatter(sigma);
      // Repeats in one run agree better than nodes do.
      recording.kernels[i].readings.push_back({value, value * sigma / 10 * scatter(0.5), Status::counted});
    }
  }

  void add_counts() {
    for (const int bits : {32, 64}) {
      for (const int lanes : {1, 2, 4}) {
        add_event(
            fmt::format("{}_{}", bits == 32 ? "SINGLE" : "DOUBLE", lanes), 0.001,
            [&](const Work& work) { return work.bits == bits && work.lanes == lanes ? work.operations : 0; });
      }
    }
    add_event("RETIRED", 0.001, [](const Work& work) { return work.instructions; });
  }

  void add_other_event(int number) {
    std::mt19937 same_on_every_node(number);
    const auto pattern = [&](const Work& work) {
      return work.instructions * (0.1 + (same_on_every_node() % 100) / 50.0);
    };
    const double level = scatter(number % 4 == 1 ? 0.04 : 0.12);
    const auto varied = [&](const Work& work) { return level * pattern(work); };
    if (number % 4 == 0)
      add_event(fmt::format("EXACT_{}", number), 0.001,
                [&](const Work& work) { return (2 + number % 3) * work.instructions; });
    if (number % 4 == 1) add_event(fmt::format("TIMED_{}", number), 0.01, varied);
    if (number % 4 == 2) add_event(fmt::format("NOISY_{}", number), 0.3, varied);
    if (number % 4 == 3)
      add_event(fmt::format("RARE_{}", number), 1, [&](const Work&) { return 1e-3 * level; });
  }

  std::mt19937 random_;
  std::vector<Work> work_;
};

}  // namespace catkit::test
