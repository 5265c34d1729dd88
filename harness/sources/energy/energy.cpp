#include "catkit/harness/sources/energy/energy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/files/file_event.hpp"
#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/run/cpu_source.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/rates.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"

namespace catkit {
namespace {

// RAPL steps about once a millisecond. Runs of 1, 3 and 5 times this put two steps at 1% of the slope.
constexpr double energy_run_ns = 50e6;
// Power follows the clock rate and the temperature, so it repeats less well than a count.
constexpr double steady_power = 0.05;

RecordedEvent opened_meter(const std::string& name) {
  EventSet set({name});
  const auto& event = set.events()[0];
  if (event.unit != "J" || event.kind != EventKind::counter)
    throw InputError(fmt::format("{} does not count joules", name));
  // One meter without a number would void the readings of the others.
  set.start();
  std::this_thread::sleep_for(std::chrono::nanoseconds(longest_standstill * 6 / 5));
  if (const auto status = set.stop()[0].status(); status != Status::counted)
    throw Unavailable(
        fmt::format("{} {}", name, status == Status::unsupported ? "stands still" : "cannot be read"));
  return {event.name};
}

EventGroup names_of_meters(const Recording& recording) {
  return texts_of(recording.events, &RecordedEvent::name);
}

/// How long this thread has been ready to run while another had its CPU.
double waited_ns() {
  const auto text = read_system_file("/proc/thread-self/schedstat").value_or("");
  const auto fields = words(text);
  return fields.size() < 2 ? 0 : parse_number(fields[1]).value_or(0);
}

/// Each meter's joules over `work`, and last the nanoseconds. Nothing if a meter failed.
std::vector<double> metered(CountedGroup& meters, const std::function<void()>& work) {
  still_alive();
  std::vector<double> amounts(meters.size());
  std::chrono::duration<double, std::nano> time{};
  const auto timed = [&] {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::steady_clock::now() - start;
  };
  if (meters.count(timed, amounts) == RunOutcome::not_counted) return {};
  amounts.push_back(time.count());
  return amounts;
}

/// A run this long is always preempted, so only the share of it that others took can disqualify it.
std::vector<double> metered_alone(CountedGroup& meters, Program& program, std::uint64_t iterations) {
  for (int attempt = 0; attempt < 4; ++attempt) {
    const double before = waited_ns();
    auto amounts = metered(meters, [&] { program.run(iterations); });
    if (amounts.empty()) throw Unavailable("the energy counters could not be read");
    if (waited_ns() - before <= steady_power * amounts.back()) return amounts;
  }
  throw Unavailable("other programs took too much of the CPU to measure energy");
}

/// Per iteration: each meter's joules, and last the nanoseconds.
std::vector<Reading> energy_slopes(CountedGroup& meters, Program& program, const Lengths& lengths) {
  program.run(lengths[0]);  // lets the clock rate settle
  std::vector<Repeats> repeats(meters.size() + 1);
  std::vector<Reading> readings(repeats.size());
  for (int repeat = 1; repeat <= 7; ++repeat) {
    for (std::size_t turn = 0; turn < 3; ++turn) {
      const auto length = (turn + repeat) % 3;
      const auto amounts = metered_alone(meters, program, lengths[length]);
      for (std::size_t i = 0; i < amounts.size(); ++i) repeats[i][length].push_back(amounts[i]);
    }
    if (repeat < 3 || repeat % 2 == 0) continue;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      readings[i] = slope_of(repeats[i], lengths, {.share = steady_power, .counts = 0, .discrete = false});
      if (!(readings[i].value > 0))
        readings[i].status = Status::unstable;  // a meter that stands still tells nothing
    }
    if (std::ranges::none_of(
            readings, [](const Reading& each) { return each.status == Status::unstable && each.value > 0; }))
      break;
  }
  return readings;
}

/// By meter.
std::vector<double> idle_watts(const Recording& recording) {
  CountedGroup meters(names_of_meters(recording));
  const auto sleep = [] { std::this_thread::sleep_for(std::chrono::milliseconds(250)); };
  sleep();  // the core takes a while to reach its deep states
  auto amounts = metered(meters, sleep);
  if (amounts.empty()) throw Unavailable("the energy counters could not be read");
  const double seconds = amounts.back() * 1e-9;
  for (auto& amount : amounts) amount /= seconds;
  return amounts;
}

bool is_fastest_in_a_cell(const RecordedKernel& kernel, const RateTable& table,
                          std::span<const Characteristic> best) {
  const auto own = best_rates(table, {&kernel, 1});
  return !own.empty() && std::ranges::any_of(best, [&](const Characteristic& cell) {
    return cell.row == own[0].row && cell.column == own[0].column && cell.value == own[0].value;
  });
}

/// The fastest kernel in each cell of the suite's costs, or all if it has none.
std::vector<Runnable> kernels_to_meter(const KernelRunner& runner, const Recording& recording) {
  const auto& tables = runner.suite().costs;
  const auto best = transformed(tables, [&](auto& table) { return best_rates(table, recording.kernels); });
  return runner.working(recording, [&](const RecordedKernel& row) {
    for (std::size_t i = 0; i < tables.size(); ++i) {
      if (is_fastest_in_a_cell(row, tables[i], best[i])) return true;
    }
    return tables.empty();
  });
}

void meter_kernels(const KernelRunner& runner, Recording& recording) {
  auto kernels = kernels_to_meter(runner, recording);
  std::erase_if(kernels, [&](const Runnable& each) {
    if (each.kernel->partner)
      skip_kernel(recording.kernels[each.index], "its partner's energy cannot be told from its own");
    return each.kernel->partner.has_value();
  });
  for (auto& kernel : kernels) {
    const double each = recording.kernels[kernel.index].nanoseconds.value_or(1);
    const auto step = static_cast<std::uint64_t>(std::ceil(energy_run_ns / each));
    kernel.lengths = {step, 3 * step, 5 * step};
  }
  const auto work = [&](const Runnable& kernel, Program& program) {
    CountedGroup meters(names_of_meters(recording));
    return pack(energy_slopes(meters, program, kernel.lengths));
  };
  runner.for_each(
      "measuring energy", kernels, recording, work, [&](const Runnable& kernel, std::string_view bytes) {
        auto& row = recording.kernels[kernel.index];
        row.readings = unpack<Reading>(bytes);
        row.nanoseconds = row.readings.back().value;  // sustained, which can be slower than in a short run
        row.readings.pop_back();
        row.resolution = resolution_of(kernel.lengths);
      });
}

/// `before` and `after` are each meter's idle watts.
void note_costs(std::span<const RateTable> tables, std::span<const double> before,
                std::span<const double> after, Recording& recording) {
  recording.machine.facts["note_energy"] =
      "a package is shared: its joules include whatever else ran on the machine";
  for (std::size_t event = 0; event < recording.events.size(); ++event) {
    const auto& name = recording.events[event].name;
    const IdlePower idle{(before[event] + after[event]) / 2, std::abs(before[event] - after[event])};
    if (idle.watts > 0) recording.characteristics.push_back({"Idle power", name, "W", idle.watts});
    for (const auto& table : tables)
      std::ranges::move(energy_costs(table, recording, event, idle),
                        std::back_inserter(recording.characteristics));
    const auto unsteady = std::ranges::count_if(recording.kernels, [&](const RecordedKernel& row) {
      return !row.readings.empty() && row.readings[event].status != Status::counted;
    });
    if (unsteady > 0) {
      recording.caveats.push_back(fmt::format(
          "{} stood still or was unsteady on {} of the kernels, which have no cost", name, unsteady));
    }
  }
}

class EnergySource : public CpuSource {
 public:
  EnergySource(const RunPlan& plan, const RunOptions& options)
      : CpuSource(is_real() ? Origin::hardware : Origin::simulated, plan, options) {
    header_.pmu = is_real() ? "rapl" : "sysroot";
    header_.caveats = system_root_caveats();
  }

  [[nodiscard]] std::string description() const override {
    return is_real() ? fmt::format("hardware, RAPL's energy counters, on CPU {}", plan().cpu)
                     : "simulated, a stand-in, because CATKIT_SYSROOT replaces RAPL";
  }

  [[nodiscard]] bool fits_presets() const override { return false; }  // no preset is a sum of joules

 private:
  static bool is_real() { return system_root() == "/"; }

  Recording count(Recording recording) override {
    if (interrupted() != 0) return recording;
    recording.events = energy_meters(plan());
    recording.groups = {names_of_meters(recording)};
    const auto before = idle_watts(recording);
    meter_kernels(runner(), recording);
    note_costs(runner().suite().costs, before, idle_watts(recording), recording);
    return recording;
  }
};

}  // namespace

std::vector<RecordedEvent> energy_meters(const RunPlan& plan) {
  auto meters = transformed(plan.events, [](const GivenEvent& event) {
    return at_location(event, [&] { return opened_meter(event.name); });
  });
  if (!meters.empty()) return meters;
  try {
    meters.push_back(opened_meter("energy:::packages"));
    meters.push_back(opened_meter("energy:::dram"));
  } catch (const Error& error) {
    if (meters.empty()) throw Unavailable(fmt::format("cannot measure energy: {}", error.what()));
  }
  return meters;
}

std::vector<Characteristic> energy_costs(RateTable table, const Recording& recording, std::size_t event,
                                         IdlePower idle) {
  // A table of time per count gives energy per count if each kernel's picojoules stand for its time.
  std::vector<RecordedKernel> whole;
  std::vector<RecordedKernel> above;
  for (const auto& kernel : recording.kernels) {
    if (kernel.readings.empty() || kernel.readings[event].status != Status::counted) continue;
    const double joules = kernel.readings[event].value.value_or(0);
    const double seconds = kernel.nanoseconds.value_or(0) * 1e-9;
    const double excess = joules - idle.watts * seconds;
    const double doubt = kernel.readings[event].spread + idle.doubt * seconds + 0.01 * joules;
    whole.emplace_back(kernel).nanoseconds = joules * 1e12;
    if (excess > 3 * doubt) above.emplace_back(kernel).nanoseconds = excess * 1e12;
  }
  const auto title = fmt::format("{}, {}, ", table.title, recording.events[event].name);
  table.inverse = true;
  table.role.reset();
  table.title = title + "with idle power";
  auto cells = best_rates(table, whole);
  table.title = title + "above idle";
  std::ranges::move(best_rates(table, above), std::back_inserter(cells));
  return cells;
}

std::unique_ptr<Source> energy_source(const RunPlan& plan, const RunOptions& options) {
  return std::make_unique<EnergySource>(plan, options);
}

}  // namespace catkit
