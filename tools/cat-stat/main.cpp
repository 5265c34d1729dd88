// cat-stat: counts a command and its children, a running process, or the whole system.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <nlohmann/json.hpp>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/energy/power_limit.hpp"
#include "catkit/tools/cat-stat/benchmark.hpp"
#include "catkit/tools/cat-stat/output.hpp"
#include "catkit/tools/cat-stat/workload.hpp"
#include "catkit/tools/command/command.hpp"

namespace catkit {
namespace {

/// Takes `ZONE=WATTS`. If one cannot be set, the others are put back.
std::list<PowerLimit> hold_power_limits(const std::vector<std::string>& requests) {
  std::list<PowerLimit> limits;
  for (const auto& request : requests) {
    const auto parts = split(request, '=');
    const auto watts = parts.size() == 2 ? parse_number(trim(parts[1])) : std::nullopt;
    if (!watts)
      throw InputError(
          fmt::format("--power-limit takes ZONE=WATTS, such as package0=80, not \"{:.80}\"", request));
    if (!limits.emplace_back(parts[0], *watts).enforced())
      print_message(
          fmt::format("cat-stat: the limits of {} are switched off, so this one has no effect", parts[0]));
  }
  return limits;
}

int count_and_print(const StatRequest& request, const std::string& mode, bool json) {
  auto intervals = nlohmann::ordered_json::array();
  const auto result = count_workload(request, [&](const Counts& interval) {
    if (json) return intervals.push_back(counts_json(interval));
    print_text(interval_text(interval));
    std::fflush(stdout);
  });
  // Formulas over one event share its reason, after "for NAME, " if it was refused.
  std::vector<std::string_view> told;
  for (const auto& count : result.total.counts) {
    const auto is_repeated = [&](std::string_view earlier) { return count.reason.ends_with(earlier); };
    if (count.reason.empty() || std::ranges::any_of(told, is_repeated)) continue;
    told.push_back(count.reason);
    print_message("cat-stat: " + count.reason);
  }
  if (!result.status) print_message("cat-stat: no event can be counted, so nothing was run");
  if (json) {
    auto document = counts_json(result.total);
    document["mode"] = mode;
    document["exit_status"] = result.status ? nlohmann::ordered_json(*result.status) : nullptr;
    if (request.interval_ms) document["intervals"] = std::move(intervals);
    print_json(document);
  } else if (result.status) {
    print_text(total_text(result.total, mode));
  }
  return result.status.value_or(exit_undecided);
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) {
  using namespace catkit;
  StatRequest request;
  std::vector<std::string> lists;
  std::vector<std::string> power_limits;
  std::string mode = "user";
  bool benchmark = false;
  Command command("cat-stat",
                  "Count the events of a command and its children, a running process, or the whole system");
  command.option("-e,--events", lists, "Events, presets and formulas, with commas between; may repeat");
  command.option("-p,--pid", request.pid, "Count this running process, until it ends or is interrupted");
  command.within(1, 1 << 30);
  command.option("-a,--all-cpus", request.system, "Count the whole system");
  command.option("-C,--cpu", request.cpu, "Count whatever runs on this CPU");
  command.option("--no-children", request.no_children,
                 "Count the process's threads, but not its child processes");
  command.option("--mode", mode, "Count in user mode (the default), kernel mode or both");
  command.one_of({"user", "kernel", "both"});
  command.option("--multiplex", request.multiplex,
                 "Let events take turns on the counters, and estimate them");
  command.option("-I,--interval", request.interval_ms, "Also report every so many milliseconds");
  command.within(1, 1e9);
  command.option("--duration", request.duration_s, "With no command, stop after so many seconds");
  command.within(0, 1e9);
  command.option("--power-limit", power_limits,
                 "ZONE=WATTS: set a RAPL power limit while counting, then put the old one back; may repeat");
  command.option("--benchmark", benchmark,
                 "The command is a Google Benchmark program: count each timed loop");
  command.option("COMMAND", request.command, "The command and its arguments, after --");
  command.takes(Argument::command);
  command.exits({{"The command's own", "It ran; 128 plus the signal if one ended it. With no command, 0"},
                 {"2", "An unknown event or bad usage; nothing ran"},
                 {"3", "No event can be counted, or they do not fit together without --multiplex"},
                 {"126, 127", "The command cannot be run, or was not found"}});

  // CLI11 would read an argument such as [a,b] as a list, so the command's own never reach it.
  const auto own = std::find(argv, argv + argc, std::string_view("--"));
  return command.run(static_cast<int>(own - argv), argv, [&] {
    if (own != argv + argc && !request.command.empty())
      throw InputError("unexpected \"" + request.command.front() +
                       "\" before --; events are separated by commas");
    if (own != argv + argc) request.command.assign(own + 1, argv + argc);
    request.events = split_event_lists(lists);
    if (!lists.empty() && request.events.empty()) throw InputError("--events names no event");
    request.mode = mode == "user" ? Mode::user : mode == "kernel" ? Mode::kernel : Mode::both;
    request.command_output_to_stderr = command.json();
    const auto limits = hold_power_limits(power_limits);
    try {
      if (benchmark) return count_benchmarks(request, command.json());
      return count_and_print(request, mode, command.json());
    } catch (const CannotRun& error) {
      print_message(std::string("cat-stat: ") + error.what());
      if (command.json()) print_json({{"error", error.what()}});
      return error.status;
    }
  });
}
