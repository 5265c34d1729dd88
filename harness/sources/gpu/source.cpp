#include "catkit/harness/sources/gpu/source.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/components/cuda/cupti.hpp"
#include "catkit/components/cuda/range_profiler.hpp"
#include "catkit/harness/kernel/pages.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/rows.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sources/gpu/candidates.hpp"
#include "catkit/harness/sources/gpu/ptx.hpp"
#include "catkit/harness/sources/gpu/sass.hpp"

namespace catkit::gpu {
namespace {

using Clock = std::chrono::steady_clock;

/// For starting the driver, or for CUPTI to patch a module; neither gives a sign of life meanwhile.
constexpr std::chrono::minutes start_up_limit{2};

/// The result of `work` in a child process, or nothing after an interrupt. Its errors are thrown again here.
std::optional<std::string> in_child(const RunOptions& options, const std::function<std::string()>& work) {
  const auto marked = [&] {
    try {
      return "+" + work();
    } catch (const InputError& error) {
      return "-" + std::string(error.what());
    }
  };
  const auto failed = [](const std::string& cause) { throw Unavailable("cannot count on a GPU: " + cause); };
  const auto result = run_in_child(marked, failed, start_up_limit + options.time_limit);
  if (!result) return std::nullopt;
  if (result->starts_with('-')) throw InputError(result->substr(1));
  return result->substr(1);
}

struct Found {
  int device;
  int capability;
  int multiprocessors;
  std::size_t l2_bytes;
  int driver;
  unsigned cupti;
};

/// Found, which events were named, and lines: the chip, the device's name, and the candidates.
std::string find_gpu(const RunPlan& plan, const Suite& suite, std::optional<int> chosen) {
  const int index = chosen ? *chosen : cuda::first_profilable_device();
  const cuda::Chip chip(cuda::profilable_chip(index));
  const auto device = cuda::describe_device(index);
  Found found{index, device.capability, device.multiprocessors, device.l2_bytes, 0, cuda::cupti::version()};
  cuda::call_driver("cuDriverGetVersion", &found.driver);
  auto text = chip.name() + "\n" + device.name;
  std::vector<char> named;
  for (const auto& candidate : choose_metrics(chip, plan.events, suite.extra_events)) {
    text += "\n" + candidate.selection.event_name;
    named.push_back(candidate.named ? 1 : 0);
  }
  // Denial shows only once there is a context, and is better heard before the kernels are assembled.
  const cuda::Context context(index);
  const cuda::Context::Current current(context);
  cuda::availability_on(context);
  return pack(std::vector{found}) + pack(named) + text;
}

struct Counted {
  std::size_t passes;
  std::uint64_t threads;
  std::vector<Reading> readings;  ///< by kernel, then by event
};

/// If the events need more than `most_passes`, there are no readings. Nothing after an interrupt.
std::optional<Counted> count_events(const GpuSource::Module& loaded, const std::string& chip_name,
                                    std::span<const LoadedKernel> kernels,
                                    std::span<const RecordedEvent> events, std::size_t most_passes,
                                    const RunOptions& options) {
  const auto result = in_child(options, [&] {
    const cuda::Chip chip(chip_name);
    const auto metrics = texts_of(
        events, [&](auto& event) { return chip.select(cuda::parse_event_name(event.name)).cupti_name; });
    std::vector<Launch> launches;
    for (const auto& kernel : kernels) std::ranges::move(launches_of(kernel), std::back_inserter(launches));
    Replay replay(loaded.device, loaded.cubin);
    const auto counts =
        replay.count(launches, metrics, most_passes, [&](std::size_t done, std::size_t total) {
          if (total > 1) options.progress("counting passes", done, total);
        });
    return pack(std::vector<std::uint64_t>{counts.passes, replay.threads()}) +
           pack(readings_from(counts.values, kernels, replay.threads()));
  });
  if (!result) return std::nullopt;
  std::string_view bytes = *result;
  const auto sizes = unpack<std::uint64_t>(bytes);
  return Counted{sizes[0], sizes[1], unpack<Reading>(bytes)};
}

bool fired(const Reading& reading) { return reading.value.value_or(0) != 0; }

/// Returns the cubin. The kernels' counts are checked in its machine code.
std::string assemble_and_confirm(const Suite& suite, int capability, Recording& recording) {
  std::vector<const Kernel*> kernels(suite.kernels.size());
  for (const auto index : working_rows(recording)) kernels[index] = &suite.kernels[index];
  auto module = assemble_ptx(kernels, capability);
  std::map<std::string, LoopCounts> loops;
  std::string no_disassembly;
  try {
    if (!module.cubin.empty()) loops = disassemble_loops(module.cubin);
  } catch (const Unavailable& error) {
    no_disassembly = error.what();
    recording.caveats.push_back("the kernels' counts were not confirmed in their machine code: " +
                                no_disassembly);
  }
  for (const auto index : working_rows(recording)) {
    auto& row = recording.kernels[index];
    if (!module.errors[index].empty()) {
      fail_kernel(row, *kernels[index], "does not assemble: " + module.errors[index]);
      continue;
    }
    const auto [outcome, reason] =
        confirm(row.expect,
                no_disassembly.empty() ? loops[entry_name(index)] : LoopCounts{.obstacle = no_disassembly});
    row.confirmed = outcome == Confirmation::Outcome::confirmed;
    row.reason = reason;
    if (outcome == Confirmation::Outcome::contradicted) fail_kernel(row, *kernels[index], reason);
  }
  return std::move(module.cubin);
}

std::optional<Recording> count_in_one_pass(const std::vector<std::string>& events,
                                           const GpuSource::Module& loaded, const Recording& recording,
                                           const RunOptions& options) {
  Recording together{.source = recording.source, .quantities = recording.quantities, .groups = {events}};
  // Patched kernels are slow, so each event gets one kernel on which it fires, a held-out one if there is
  // one.
  auto choice = loaded.kernels;
  std::stable_partition(choice.begin(), choice.end(),
                        [&](const LoadedKernel& kernel) { return recording.kernels[kernel.index].held_out; });
  std::vector<LoadedKernel> kernels;
  for (const auto& name : events) {
    together.events.push_back({name});
    const auto column =
        std::ranges::find(recording.events, name, &RecordedEvent::name) - recording.events.begin();
    const auto value = [&](const LoadedKernel& kernel) {
      return recording.kernels[kernel.index].readings.at(column).value.value_or(0);
    };
    double largest = 0;
    for (const auto& kernel : choice) largest = std::max(largest, value(kernel));
    const auto fires = std::ranges::find_if(
        choice, [&](const LoadedKernel& kernel) { return value(kernel) >= largest / 20; });
    if (fires != choice.end() && std::ranges::count(kernels, fires->index, &LoadedKernel::index) == 0)
      kernels.push_back(*fires);
  }
  const auto counted = count_events(loaded, recording.machine.cpu_id, kernels, together.events, 1, options);
  if (!counted || counted->passes > 1) return std::nullopt;
  for (std::size_t row = 0; row < kernels.size(); ++row) {
    const auto readings = std::span(counted->readings).subspan(row * events.size(), events.size());
    together.kernels.emplace_back(recording.kernels[kernels[row].index])
        .readings.assign(readings.begin(), readings.end());
  }
  return together;
}

}  // namespace

RunTarget GpuSource::target(const Suite& suite) {
  auto recording = begin_recording(Origin::hardware, plan(), options());
  const auto start = Clock::now();
  const auto result = in_child(options(), [&] { return find_gpu(plan(), suite, options().gpu); });
  if (!result) throw Unavailable("interrupted before a GPU was found");
  std::string_view bytes = *result;
  const auto found = unpack<Found>(bytes)[0];
  const auto named = unpack<char>(bytes);
  const auto lines = split(bytes, '\n');
  Cpu gpu{.id = std::string(lines[0]), .name = std::string(lines[1]), .flags = features_of(found.capability)};
  module_.device = found.device;
  capability_ = found.capability;
  start_up_ = Clock::now() - start;
  for (std::size_t i = 0; i < named.size(); ++i) {
    candidates_.push_back({std::string(lines[i + 2])});
    if (named[i] != 0) named_.push_back(candidates_.back().name);
  }
  recording.pmu = gpu.id;
  recording.machine = {
      .cpu_id = gpu.id,
      .cpu_name = gpu.name,
      .arch = "ptx",
      .hypervisor = recording.machine.hypervisor,
      .host = recording.machine.host,
      .facts = {{"gpu", std::to_string(found.device)},
                {"compute_capability", fmt::format("{}.{}", found.capability / 10, found.capability % 10)},
                {"multiprocessors", std::to_string(found.multiprocessors)},
                {"l2_bytes", std::to_string(found.l2_bytes)}},
      .topology = recording.machine.topology};
  recording.versions["assembler"] = ptxas_version();
  recording.versions["cuda_driver"] = fmt::format("{}.{}", found.driver / 1000, found.driver % 1000 / 10);
  recording.versions["cupti"] = std::to_string(found.cupti);
  if (found.capability > newest_capability) {
    recording.caveats.emplace_back(
        "the kernels use no instruction newer than Hopper's, so work done by this GPU's newer ones may be "
        "missed");
  }
  return {gpu, recording};
}

Recording GpuSource::prepare(Suite suite, Recording recording) {
  module_.cubin = assemble_and_confirm(suite, capability_, recording);
  module_.kernels = try_kernels(suite, recording);
  return recording;
}

std::vector<LoadedKernel> GpuSource::try_kernels(const Suite& suite, Recording& recording) const {
  const auto kernels = working_rows(recording);
  std::vector<LoadedKernel> loaded;
  const Pages fault_page(4096, Pages::Sharing::with_children);
  auto* const message = reinterpret_cast<char*>(fault_page.data());
  std::optional<Replay> replay;  // only ever in a child
  const auto work = [&](std::size_t job) {
    if (!replay) replay.emplace(module_.device, module_.cubin);
    const auto index = kernels[job];
    try {
      return pack(std::vector{replay->choose_lengths(index, suite.kernels[index].passes.size())});
    } catch (const Error& error) {
      // A fault lasts as long as the process, so the next kernel needs a new one.
      std::string_view(error.what()).copy(message, fault_page.size() - 1);
      ::_exit(0);
    }
  };
  const auto done = [&](std::size_t job, std::string_view bytes) {
    loaded.push_back({kernels[job], suite.kernels[kernels[job]].passes.size(), unpack<Lengths>(bytes)[0]});
    options().progress("checking kernels", job + 1, kernels.size());
  };
  const auto failed = [&](std::size_t job, const std::string& cause) {
    // An error that the child outlived came from loading the module, which is no one kernel's fault.
    if (*message == '\0' && cause.find("CUDA error") != std::string::npos)
      throw Unavailable("cannot count on a GPU: " + cause);
    fail_kernel(recording.kernels[kernels[job]], suite.kernels[kernels[job]],
                *message == '\0' ? cause : "fails: " + std::string(message));
    std::fill_n(message, fault_page.size(), '\0');
  };
  options().progress("checking kernels", 0, kernels.size());
  run_isolated({kernels.size(), work, done, failed}, options().time_limit + 3 * start_up_);
  return loaded;
}

Recording GpuSource::measure(Recording recording) {
  const auto& kernels = module_.kernels;
  if (kernels.empty() || interrupted() != 0) return recording;
  const auto counted =
      count_events(module_, recording.machine.cpu_id, kernels, candidates_, SIZE_MAX, options());
  if (!counted) return recording;
  recording.machine.facts["passes"] = std::to_string(counted->passes);
  recording.machine.facts["threads"] = std::to_string(counted->threads);
  recording.groups.emplace_back();  // CUPTI packs the passes, and does not say which metric is in which
  for (std::size_t event = 0; event < candidates_.size(); ++event) {
    std::vector<Reading> column;
    for (std::size_t row = 0; row < kernels.size(); ++row)
      column.push_back(counted->readings[row * candidates_.size() + event]);
    const auto& name = candidates_[event].name;
    const bool supported =
        std::ranges::any_of(column, [](const Reading& reading) { return reading.value.has_value(); });
    if (!supported || (std::ranges::none_of(column, fired) && std::ranges::count(named_, name) == 0)) {
      recording.dropped.push_back({name, supported ? Status::counted : Status::unsupported});
      continue;
    }
    recording.events.push_back(candidates_[event]);
    recording.groups.back().push_back(name);
    for (std::size_t row = 0; row < kernels.size(); ++row)
      recording.kernels[kernels[row].index].readings.push_back(column[row]);
  }
  for (const auto& kernel : kernels)
    recording.kernels[kernel.index].resolution = resolution_of(whole_grid(kernel.lengths, counted->threads));
  return recording;
}

std::vector<std::optional<Recording>> GpuSource::count_together(
    std::span<const std::vector<std::string>> groups, Recording& recording) {
  return transformed(groups,
                     [&](auto& events) { return count_in_one_pass(events, module_, recording, options()); });
}

}  // namespace catkit::gpu
