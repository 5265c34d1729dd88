#include "catkit/tests/harness/trace/modelled_pmu.hpp"

#include <random>

#include "catkit/harness/kernel/suite.hpp"

namespace catkit::test {

std::vector<TracedKernel> avx512_kernels() {
  auto kernels = trace_x86_kernels("flops");
  std::erase_if(kernels, [](const TracedKernel& each) {
    return std::ranges::any_of(each.kernel.features, [](const auto& flag) { return flag.ends_with("16"); });
  });
  return kernels;
}

double modelled_count(const ModelledEvent& event, const TracedKernel& traced) {
  constexpr std::size_t wrong_path = 12;
  double total = 0;
  for (std::size_t i = 1; i + 1 < traced.iterations.size(); ++i) {
    const auto& now = traced.iterations[i];
    const auto& before = traced.iterations[i - 1];
    for (std::size_t at = 0; at < now.size(); ++at) {
      total += event.count(now[at]);
      // The predictor expects the last iteration again, and runs on down that path.
      const bool mispredicted =
          now[at].conditional && at < before.size() && now[at].taken != before[at].taken;
      for (std::size_t step = 1; event.speculative && mispredicted && step <= wrong_path; ++step) {
        total += event.count(before[(at + step) % before.size()]);
      }
    }
  }
  return total / static_cast<double>(traced.iterations.size() - 2);
}

ModelledPmu with_decoys(ModelledPmu events) {
  using I = const Instruction&;
  const auto slow = [](I each) {
    return each.operation == Operation::divide || each.operation == Operation::square_root;
  };
  events.insert(
      events.end(),
      {{"INSTRUCTIONS", [](I) { return 1; }, 0.00001, false, "instructions"},
       {"INSTRUCTIONS_DISPATCHED", [](I) { return 1; }, 0.002, true},
       {"UOPS",
        [](I each) {
          return each.conditional ? 0 : each.stores || each.operation == Operation::dot_product ? 2 : 1;
        },
        0.002},
       {"CYCLES", [=](I each) { return slow(each) ? 3 + each.lanes * each.float_bits / 64.0 : 0.5; }, 0.02},
       {"DIVIDER_BUSY", [=](I each) { return slow(each) ? 3 + each.lanes * each.float_bits / 70.0 : 0; },
        0.01},
       {"VECTOR_UOPS", [](I each) { return each.vector_bits > 0 || each.operation != Operation::none; },
        0.003, true},
       {"PORT_0", [=](I each) { return slow(each)                          ? 1
                                       : each.operation != Operation::none ? 0.5
                                                                           : 0.2; },
        0.05},
       {"LOADS", [](I each) { return each.loads; }},
       {"STORES", [](I each) { return each.stores; }},
       {"BRANCHES", [](I each) { return each.branch; }},
       {"TAKEN_BRANCHES", [](I each) { return each.taken; }},
       {"SNOOPS", [](I) { return 0.0001; }, 0.5}});
  return events;
}

Recording modelled_recording(const ModelledPmu& pmu, const std::vector<TracedKernel>& kernels,
                             const std::string& suite_name) {
  const auto suite = read_suites(list_suites(std::vector{suite_name}), {{"sve_bits", 128}});
  Recording recording{.source = Origin::imported, .pmu = "model", .quantities = suite.wanted};
  for (const auto& [kernel, iterations] : kernels) {
    recording.kernels.push_back({.name = kernel.name,
                                 .family = kernel.family,
                                 .edges = kernel.edges,
                                 .held_out = kernel.held_out,
                                 .expect = expect_per_iteration(kernel, suite.quantities),
                                 .resolution = 1.0 / 5000});
  }
  for (const auto& event : pmu) {
    recording.events.push_back({.name = event.name, .generic = event.generic});
    std::seed_seq seed(event.name.begin(), event.name.end());
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    std::uniform_real_distribution one_count(-1.0, 1.0);
    for (std::size_t k = 0; k < kernels.size(); ++k) {
      auto& row = recording.kernels[k];
      const double count = modelled_count(event, kernels[k]);
      const double spread = count * event.noise + row.resolution;
      const double error = count * event.noise * normal(random) + row.resolution * one_count(random);
      row.readings.push_back(
          {count + error, spread, event.noise > 0.01 && count > 0.01 ? Status::unstable : Status::counted});
    }
  }
  return recording;
}

std::map<std::string, Json> fits_of(const Recording& recording) {
  const ScratchFolder folder;
  const auto document =
      json_of(run_tool({"cat-fit", "--json", folder.write("model.json", json_text(recording))}));
  std::map<std::string, Json> fits;
  for (const auto& fit : document["fits"]) fits[fit[fit["preset"].is_null() ? "quantity" : "preset"]] = fit;
  return fits;
}

}  // namespace catkit::test
