// Counts a table's presets on the GPU suite's kernels with catkit and with Nsight Compute, and compares the
// counts and the wall time. Both sides run this program on the same cubin and the same launches.
//
//   gpu-vs-ncu TABLE                     the comparison; exits 1 if a count disagrees
//   gpu-vs-ncu --launch FILE [METRIC...] one side: launches the kernels, and counts them if given metrics
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>

#include "catkit/base/file.hpp"
#include "catkit/base/process.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/cuda/metrics.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/rows.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sources/factory.hpp"
#include "catkit/harness/sources/gpu/replay.hpp"
#include "catkit/harness/sources/gpu/source.hpp"

namespace catkit {
namespace {

/// Writes CSV as `ncu --csv --page raw` does: names, units, and a row for each launch.
int launch(const std::string& file, const std::vector<std::string>& metrics) {
  const auto text = read_file(file);
  std::string_view bytes = text;
  const int device = unpack<int>(bytes)[0];
  const auto launches = unpack<gpu::Launch>(bytes);
  gpu::Replay replay(device, std::string(bytes));
  if (metrics.empty()) {
    for (const auto& each : launches) replay.run(each);
    return 0;
  }
  fmt::print("\"{}\"\n\"\"\n", join(metrics, "\",\""));
  for (const auto& row : replay.count(launches, metrics, SIZE_MAX, [](auto...) {}).values) {
    for (const auto& value : row) fmt::print("\"{}\"{}", value, &value == &row.back() ? '\n' : ',');
  }
  return 0;
}

struct Side {
  double seconds;
  std::map<std::string, std::vector<double>> counts;  ///< by metric and launch
};

Side run_side(const std::vector<std::string>& command) {
  const auto start = std::chrono::steady_clock::now();
  const auto result = run_program(command);
  Side side{std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  if (result.status != 0)
    throw Unavailable(fmt::format("{} failed: {:.2000}{}", command[0], result.out, result.err));
  std::vector<std::vector<std::string_view>> rows;
  for (const auto line : split(result.out, '\n')) {
    if (line.starts_with('"')) rows.push_back(split(line, '"'));  // every field is quoted
  }
  for (std::size_t row = 2; row < rows.size(); ++row) {
    for (std::size_t field = 1; field < std::min(rows[0].size(), rows[row].size()); field += 2) {
      std::string number(rows[row][field]);
      std::erase(number, ',');
      side.counts[std::string(rows[0][field])].push_back(parse_number(number).value_or(NAN));
    }
  }
  return side;
}

int compare(const std::string& table_file) {
  const auto presets = read_table(table_file).pmus.at(0).presets;
  const std::vector<std::string> suites{"gpu-flops"};
  gpu::GpuSource source(plan_runs(suites, {}).at(0), {});
  const auto suite = read_suites(source.plan().suites, machine_values());
  auto [device, recording] = source.target(suite);
  recording.kernels = kernel_rows(suite, device, recording.machine.arch);
  source.prepare(suite, recording);  // only child processes touch the GPU
  const auto& prepared = source.prepared();
  std::vector<gpu::Launch> launches;  // for each kernel, one to settle the cache and one to compare
  for (const auto& kernel : prepared.kernels) {
    const auto all = gpu::launches_of(kernel);
    launches.insert(launches.end(), {all[0], {all[1].index, all[0].iterations, all[1].first_pass}});
  }
  const cuda::Chip chip(recording.pmu);
  const auto metric_of = [&](const std::string& term) {
    return chip.select(cuda::parse_event_name(term)).cupti_name;
  };
  std::set<std::string> distinct;
  for (const auto& preset : presets)
    std::ranges::transform(preset.formula.names(), std::inserter(distinct, distinct.end()), metric_of);
  const std::vector metrics(distinct.begin(), distinct.end());

  const ScratchFolder folder;
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const std::string file =
      folder.write("launches", pack(std::vector{prepared.device}) + pack(launches) + prepared.cubin);
  std::vector<std::string> command{self, "--launch", file};
  command.insert(command.end(), metrics.begin(), metrics.end());
  const auto ours = run_side(command);
  fmt::print("{} metrics on {} launches of {} kernels, on {}\ncatkit: {:.1f} s\n", metrics.size(),
             launches.size(), launches.size() / 2, recording.machine.cpu_name, ours.seconds);

  bool agree = true;
  for (const std::string mode : {"application", "kernel"}) {
    const auto theirs = run_side({"ncu", "--clock-control", "none", "--cache-control", "none",
                                  "--replay-mode", mode, "--csv", "--page", "raw", "--print-units", "base",
                                  "--metrics", join(metrics, ","), self, "--launch", file});
    fmt::print("\nncu, {} replay: {:.1f} s, {:.1f} times as long\n", mode, theirs.seconds,
               theirs.seconds / ours.seconds);
    for (const auto& preset : presets) {
      const auto value = [&](const Side& side, std::size_t row) {
        std::vector<double> terms;
        for (const auto& term : preset.formula.names())
          terms.push_back(side.counts.at(metric_of(term)).at(row));
        return preset.formula.evaluate(terms);
      };
      const auto tolerance = named_quantity(suite.quantities, preset.name, preset.where).tolerance;
      int outside = 0;
      double worst = 0;
      for (std::size_t row = 1; row < launches.size(); row += 2) {
        const double reference = value(theirs, row);
        const double difference = std::abs(value(ours, row) - reference);
        if (!(difference <= tolerance.relative * reference + tolerance.floor)) ++outside;
        if (reference * tolerance.relative > tolerance.floor) worst = std::max(worst, difference / reference);
      }
      fmt::print("  {:<24} largest difference {:.3g}%, {} kernels out of tolerance\n", preset.name,
                 100 * worst, outside);
      // Kernel replay restores memory between passes, so a kernel meets other cache contents than in a real
      // run.
      const bool comparable =
          mode == "application" || preset.formula.text().find("dram__") == std::string::npos;
      agree = agree && (outside == 0 || !comparable);
    }
    std::fflush(stdout);
  }
  return agree ? 0 : 1;
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1) return catkit::compare(arguments[0]);
  if (arguments.size() > 1 && arguments[0] == "--launch")
    return catkit::launch(arguments[1], {arguments.begin() + 2, arguments.end()});
  fmt::print(stderr, "usage: gpu-vs-ncu TABLE\n");
  return 2;
} catch (const std::exception& error) {
  fmt::print(stderr, "gpu-vs-ncu: {}\n", error.what());
  return 3;
}
