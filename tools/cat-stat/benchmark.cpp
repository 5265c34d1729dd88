#include "catkit/tools/cat-stat/benchmark.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/benchmark/request.hpp"
#include "catkit/harness/benchmark/strict_json.hpp"
#include "catkit/harness/engine/trial.hpp"
#include "catkit/tools/cat-stat/swept_folder.hpp"
#include "catkit/tools/cat-stat/workload.hpp"
#include "catkit/tools/command/command.hpp"

namespace catkit {
namespace {

void append_to_variable(const char* variable, const std::string& item) {
  const char* before = std::getenv(variable);
  ::setenv(variable, (before != nullptr && *before != 0 ? std::string(before) + ":" + item : item).c_str(),
           1);
}

void preload_hooks() {
  const auto library = library_folder() / hooks::preload_library;
  if (!std::filesystem::exists(library)) throw Unavailable(library.string() + " is missing");
  // LD_PRELOAD is split at spaces, and the search path is not.
  const bool spaced = library.string().find(' ') != std::string::npos;
  if (spaced) append_to_variable("LD_LIBRARY_PATH", library_folder());
  append_to_variable("LD_PRELOAD", spaced ? library.filename() : library);
  // Bound lazily, the first call to a hook would count the dynamic linker's work.
  ::setenv("LD_BIND_NOW", "1", 1);
  // ASan objects to any library ahead of its own, though the hooks replace nothing that it does.
  append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

std::vector<std::string> events_for_benchmarks(const StatRequest& request) {
  auto events = request.events.empty() ? hooks::events_in_environment() : request.events;
  return events.empty() ? default_events() : events;
}

/// Why a row has no counter for an event. `fault` is the row's error, which may be another event's.
Trial why_absent(const Trial& alone, const std::string& name, const std::string& fault) {
  const auto says = [&](const std::string& text) { return fault.find(text) != std::string::npos; };
  for (const auto status : {Status::no_samples, Status::unregistered}) {
    if (says(fmt::format("{} has no count: {}", name, name_of(status)))) return {status, fault};
  }
  // The benchmark's libraries register their events in its process, and not in this one.
  if (!alone.ran() && alone.status != Status::unregistered) return alone;
  if (says(name + " divides by zero")) return {Status::undefined, fault};
  return {says("never reached a counter") ? Status::not_scheduled : Status::unreadable, fault};
}

/// Of a counter that the row has. Its label is all that the hooks can pass on through the report.
std::string_view status_in(const nlohmann::ordered_json& row, const std::string& name) {
  const std::string label = row.value("label", "");
  if (label.find(hooks::uncounted_note) != std::string::npos) return partial_status;
  const auto start = std::min(label.find(hooks::estimated_note), label.size());
  const auto estimated = label.substr(start, label.find_first_of(";]", start) - start) + " ";
  const bool scaled =
      row.value("counted_share", 1.0) < 1 || estimated.find(" " + name + " ") != std::string::npos;
  return name_of(scaled ? Status::scaled : Status::counted);
}

/// Each repetition's counts, or their mean where only aggregates were reported.
nlohmann::ordered_json counts_in(const nlohmann::ordered_json& rows, const std::vector<std::string>& events,
                                 const std::vector<std::string>& names) {
  auto counts = nlohmann::ordered_json::array();
  std::set<std::string> with_repetitions;
  std::map<std::string, Trial> trials;
  for (const auto& row : rows) {
    const auto benchmark = fmt::format("{} {}", row.value("family_index", 0), row.value("run_name", ""));
    if (row.value("run_type", "") != "aggregate") {
      with_repetitions.insert(benchmark);
    } else if (row.value("aggregate_name", "") != "mean" || with_repetitions.contains(benchmark)) {
      continue;
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto& name = names[i];
      counts.push_back({{"benchmark", row["name"]},
                        {"event", name},
                        {"value", nullptr},
                        {"status", status_in(row, name)}});
      if (row.contains(name) && !row.value("error_occurred", false)) {
        counts.back()["value"] = row[name];
        continue;
      }
      if (!trials.contains(name)) trials[name] = try_events({events[i]});
      const auto absence = why_absent(trials[name], name, row.value("error_message", row.value("label", "")));
      counts.back()["status"] = name_of(absence.status);
      if (!absence.reason.empty()) counts.back()["reason"] = absence.reason;
    }
  }
  return counts;
}

}  // namespace

int count_benchmarks(const StatRequest& request, bool json) {
  if (request.command.empty()) throw InputError("--benchmark needs a program, after --");
  if (request.pid || request.cpu || request.system || request.no_children || request.mode != Mode::user ||
      request.interval_ms || request.duration_s) {
    throw InputError(
        "--benchmark counts each timed loop, so it takes no option for a scope, mode or interval");
  }
  const auto writes_report = [](const std::string& argument) {
    return argument.starts_with("--benchmark_out");
  };
  if (json && std::ranges::any_of(request.command, writes_report))
    throw InputError("--json needs --benchmark_out for itself; give one or the other");

  const auto events = events_for_benchmarks(request);
  const auto names =
      texts_of(events, [](auto& event) { return hooks::counter_name(event, describe_event(event)); });

  const SweptFolder scratch;
  const auto fired = scratch.path() / "fired";
  const auto report = scratch.path() / "report.json";
  ::setenv(hooks::events_variable, join(events, ",").c_str(), 1);
  ::setenv(hooks::fired_variable, fired.c_str(), 1);
  if (json) {
    ::setenv("BENCHMARK_OUT", report.c_str(), 1);
    ::setenv("BENCHMARK_OUT_FORMAT", "json", 1);
  }
  preload_hooks();
  Workload workload(request.command, json, std::nullopt);
  workload.release();
  workload.wait_until(std::nullopt);
  const int status = workload.status();

  const bool counted = std::filesystem::exists(fired);
  if (!counted) {
    print_message("cat-stat: no hook fired in " + request.command.front() +
                  ", so nothing was counted. Either no benchmark's loop ran, or Google Benchmark is linked "
                  "statically; then link the program to catkit::benchmark");
  }
  if (json) {
    const auto text = std::filesystem::exists(report) ? read_file(report, 1024 * mebibyte) : "";
    auto document = nlohmann::ordered_json::parse(hooks::strict_json(text), nullptr, false);
    const auto rows =
        document.contains("benchmarks") ? document["benchmarks"] : nlohmann::ordered_json::array();
    print_json({{"counts", counts_in(rows, events, names)}, {"benchmarks", rows}, {"exit_status", status}});
  }
  return status == 0 && !counted ? exit_undecided : status;
}

}  // namespace catkit
