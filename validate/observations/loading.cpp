#include "catkit/validate/observations/loading.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/validate/observations/merging.hpp"

namespace catkit {
namespace {

/// Each of these removes the kernels in `ignore`, and adds to `seen` every name that it meets.
LoadedFile load_recording(const std::string& path, const KernelNames& ignore, KernelNames& seen) {
  auto recording = read_recording(path);
  std::erase_if(recording.kernels, [&](const RecordedKernel& kernel) {
    if (!ignore.empty()) seen.insert(kernel.name);
    return ignore.contains(kernel.name);
  });
  return {observe(recording), std::move(recording)};
}

LoadedFile load_table(const std::string& path, const KernelNames& ignore, KernelNames& seen) {
  auto table = read_measurement_table(path);
  if (!ignore.empty()) {
    seen.insert(table.kernels.begin(), table.kernels.end());
    for (auto* columns : {&table.quantities, &table.events}) {
      for (auto& column : *columns) {
        std::vector<double> kept;
        for (std::size_t row = 0; row < table.kernels.size(); ++row) {
          if (!ignore.contains(table.kernels[row])) kept.push_back(column.values[row]);
        }
        column.values = std::move(kept);
      }
    }
    std::erase_if(table.kernels, [&](const std::string& name) { return ignore.contains(name); });
  }
  try {
    return {observe(std::move(table))};
  } catch (const InputError& error) {
    throw InputError({path}, error.what());
  }
}

bool is_recording(const std::string& path) {
  return equal_ignoring_case(std::filesystem::path(path).extension().string(), ".json");
}

/// A hypervisor or a condition can change what a formula counts.
bool can_merge(const Observations& a, const Observations& b) {
  const auto key = [](const Observations& o) {
    return std::tuple(PmuIdentity(o.source, o.pmu, o.machine), o.machine.hypervisor, o.machine.conditions);
  };
  return key(a) == key(b);
}

/// Tables with the same events share a name, and so merge. Others could be from any machine.
std::string name_for_table(const Observations& table, const std::vector<std::vector<Observations>>& earlier) {
  int tables = 0;
  for (const auto& runs : earlier) {
    const auto& other = runs[0];
    if (other.source != table.source) continue;
    ++tables;
    if (std::ranges::equal(table.events, other.events, {}, &ObservedEvent::name, &ObservedEvent::name)) {
      return other.pmu;
    }
  }
  return tables == 0 ? table.pmu : fmt::format("{}-{}", table.pmu, tables + 1);
}

}  // namespace

LoadedFile load_file(const std::string& path, const LoadOptions& options, KernelNames& seen) {
  const KernelNames ignore(options.ignore.begin(), options.ignore.end());
  auto loaded = is_recording(path) ? load_recording(path, ignore, seen) : load_table(path, ignore, seen);
  auto& observations = loaded.observations;
  if (!is_recording(path) && !options.pmu.empty()) observations.pmu = options.pmu;
  observations.files = {path};
  if (!ignore.empty()) observations.caveats.push_back("kernels left out on request: " + join(options.ignore));
  if (options.relative)
    observations.caveats.push_back(fmt::format("tolerance set on request: {:g}%", *options.relative * 100));
  if (options.absolute)
    observations.caveats.push_back(fmt::format("noise floor set on request: {:g}", *options.absolute));
  for (auto& quantity : observations.quantities) {
    if (options.relative) quantity.tolerance.relative = *options.relative;
    quantity.absolute = options.absolute;
  }
  return loaded;
}

void check_ignored(const LoadOptions& options, const KernelNames& seen) {
  for (const auto& name : options.ignore) {
    if (seen.contains(name)) continue;
    const std::vector<std::string> valid(seen.begin(), seen.end());
    throw InputError(
        fmt::format("no input has a kernel \"{}\" to leave out{}", name, suggestion(name, valid)));
  }
}

std::vector<Observations> load_observations(std::span<const std::string> paths, const LoadOptions& options) {
  KernelNames seen;
  std::vector<std::vector<Observations>> by_pmu;
  for (const auto& path : paths) {
    auto loaded = load_file(path, options, seen).observations;
    if (!is_recording(path) && options.pmu.empty()) loaded.pmu = name_for_table(loaded, by_pmu);
    const auto home =
        std::ranges::find_if(by_pmu, [&](const auto& runs) { return can_merge(runs[0], loaded); });
    (home == by_pmu.end() ? by_pmu.emplace_back() : *home).push_back(std::move(loaded));
  }
  check_ignored(options, seen);
  std::vector<Observations> result;
  result.reserve(by_pmu.size());
  for (auto& runs : by_pmu) result.push_back(merged(std::move(runs)));
  return result;
}

}  // namespace catkit
