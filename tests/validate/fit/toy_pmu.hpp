// A small recording of a made-up PMU, for tests to alter, and cat-fit run on it.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

/// What a toy kernel does per iteration.
struct ToyWork {
  double adds = 0;
  double fmas = 0;
  int lanes = 1;
  bool x87 = false;
  double instructions = 0;
};

class ToyPmu {
 public:
  /// Adds and FMAs at three widths and unrolls, controls, an x87 edge and two held-out kernels.
  /// SCALAR, W128 and W256 count an add once and an FMA twice, and ignore x87.
  ToyPmu() {
    recording.quantities = {{.name = "fp64_ops", .preset = "PAPI_DP_OPS", .edges = {"x87"}},
                            {.name = "instructions", .preset = "PAPI_TOT_INS", .generic = "instructions"}};
    for (const int unroll : {12, 20, 36}) {
      const double n = unroll;
      for (const int lanes : {1, 2, 4}) {
        add_kernel("add", unroll, {n, 0, lanes, false, n + 2});
        add_kernel("fma", unroll, {0, n, lanes, false, n + 3});
      }
      add_kernel("control", unroll, {.instructions = n + 2});
      add_kernel("x87", unroll, {n, 0, 1, true, n + 2}).edges = {"x87"};
    }
    add_kernel("dot", 1, {5, 16, 4, false, 70}).held_out = true;
    add_kernel("axpy", 1, {3, 8, 2, false, 50}).held_out = true;
    for (const auto& [name, lanes] : {std::pair{"SCALAR", 1}, {"W128", 2}, {"W256", 4}}) {
      add_event(name, [wanted = lanes](ToyWork work) {
        return work.lanes == wanted && !work.x87 ? work.adds + 2 * work.fmas : 0;
      });
    }
    add_event("RETIRED", [](ToyWork work) { return work.instructions; });
  }

  void add_event(const std::string& name, const std::function<double(ToyWork)>& count) {
    recording.events.push_back({name, fmt::format("r{:x}", recording.events.size() + 1)});
    for (std::size_t i = 0; i < work_.size(); ++i) {
      recording.kernels[i].readings.push_back({count(work_[i]), 0, Status::counted});
    }
  }

  void remove_event(const std::string& name) {
    const auto at = column(name);
    recording.events.erase(recording.events.begin() + at);
    for (auto& each : recording.kernels) each.readings.erase(each.readings.begin() + at);
  }

  RecordedKernel& kernel(const std::string& name) {
    return *std::ranges::find(recording.kernels, name, &RecordedKernel::name);
  }
  Reading& reading(const std::string& kernel_name, const std::string& event) {
    return kernel(kernel_name).readings[column(event)];
  }

  [[nodiscard]] std::string save(const std::string& name = "toy.json") const {
    return folder.write(name, json_text(recording));
  }

  /// The fit of PAPI_DP_OPS, or with 1 of PAPI_TOT_INS.
  [[nodiscard]] Json fit(int index = 0) const {
    return json_of(run_tool({"cat-fit", "--json", save()}))["fits"][index];
  }

  Recording recording{.source = Origin::hardware, .pmu = "toy", .machine = {.cpu_id = "Toy-1-01"}};
  ScratchFolder folder;

 private:
  RecordedKernel& add_kernel(const std::string& family, int unroll, const ToyWork& work) {
    work_.push_back(work);
    RecordedKernel kernel{.name = fmt::format("{}/{}/{}", family, 64 * work.lanes, unroll), .family = family};
    if (family == "add" || family == "fma")
      kernel.parameters = {{"width", fmt::format("{}-bit", 64 * work.lanes)}};
    kernel.resolution = 1e-4;
    kernel.expect = {{"fp64_ops", work.lanes * (work.adds + 2 * work.fmas)},
                     {"fp_add_instructions", work.adds},
                     {"fma_instructions", work.fmas},
                     {"instructions", work.instructions}};
    return recording.kernels.emplace_back(kernel);
  }

  [[nodiscard]] std::ptrdiff_t column(const std::string& event) const {
    return std::ranges::find(recording.events, event, &RecordedEvent::name) - recording.events.begin();
  }

  std::vector<ToyWork> work_;
};

inline Json toy_lanes() { return {{"SCALAR", 1}, {"W128", 2}, {"W256", 4}}; }

}  // namespace catkit::test
