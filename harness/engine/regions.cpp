#include "catkit/harness/engine/regions.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <list>
#include <nlohmann/json.hpp>

#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/engine/json.hpp"
#include "catkit/harness/engine/tasks.hpp"
#include "catkit/harness/engine/trial.hpp"

namespace catkit {
namespace {

struct ThreadRegions {
  ThreadRegions(int thread, EventSet set) : id(thread), recorder(std::move(set)) {}

  int id;
  std::uint32_t generation = fork_generation;  ///< a forked child leaves its parent's threads out
  RegionRecorder recorder;
};

/// Under the CatalogLock.
struct ProcessRegions {
  std::vector<std::string> names;
  CountOptions options;
  std::list<ThreadRegions> threads;
  std::filesystem::path folder;
};

ProcessRegions& process_regions() {
  static auto* const regions = new ProcessRegions;  // other threads may be in a region at exit
  return *regions;
}

[[gnu::tls_model("initial-exec")]] thread_local ThreadRegions* this_thread_regions = nullptr;

struct CloseAtThreadExit {
  ~CloseAtThreadExit() {
    const CatalogLock lock;
    if (auto* regions = std::exchange(this_thread_regions, nullptr)) regions->recorder.close();
  }
};

void write_report_at_exit() {
  const CatalogLock lock;
  const auto& regions = process_regions();
  if (regions.threads.empty() || regions.threads.back().generation != fork_generation) return;
  const char* given = ::secure_getenv("CATKIT_REPORT");
  const auto name =
      given != nullptr && *given != '\0' ? given : fmt::format("catkit-regions-{}.json", ::getpid());
  std::string outcome;
  try {
    outcome = "regions are in " + write_new_file(regions.folder / name, region_report()).string();
  } catch (const std::exception& error) {
    outcome = error.what();
  }
  std::fprintf(stderr, "catkit: %s\n", printable(outcome).c_str());
}

[[gnu::noinline]] ThreadRegions& open_thread_regions() {
  const CatalogLock lock;
  auto& regions = process_regions();
  const char* setting = ::secure_getenv("CATKIT_EVENTS");
  auto names = split_event_list(setting != nullptr ? setting : "");
  if (names.empty() && regions.names.empty()) regions.names = default_events(regions.options);
  if (names.empty()) names = regions.names;
  EventSet set(std::move(names), regions.options);
  if (regions.threads.empty()) {
    std::error_code no_folder;
    regions.folder = std::filesystem::current_path(no_folder);
    std::atexit(write_report_at_exit);
  }
  thread_local const CloseAtThreadExit closer;
  return *(this_thread_regions = &regions.threads.emplace_back(::gettid(), std::move(set)));
}

RegionRecorder& this_thread_recorder() {
  auto* regions = this_thread_regions;
  return (regions != nullptr && regions->generation == fork_generation ? *regions : open_thread_regions())
      .recorder;
}

nlohmann::ordered_json regions_json(RegionRecorder& recorder) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& region : recorder.totals()) {
    auto counts = nlohmann::ordered_json::array();
    for (std::size_t i = 0; i < region.values.size(); ++i)
      counts.push_back(count_json(recorder.events()[i], region.values[i]));
    list.push_back({{"name", region.name},
                    {"parent", region.parent ? nlohmann::ordered_json(*region.parent) : nullptr},
                    {"visits", region.visits},
                    {"open", region.open},
                    {"seconds", std::chrono::duration<double>(region.real_time).count()},
                    {"counts", std::move(counts)}});
  }
  return list;
}

nlohmann::ordered_json tasks_json() {
  auto list = nlohmann::ordered_json::array();
  for (const auto& totals : task_totals()) {
    auto counts = nlohmann::ordered_json::array();
    for (const auto& [event, value, reason] : totals.counts) {
      counts.push_back(count_json(*event, value));
      if (!reason.empty()) counts.back()["reason"] = reason;
    }
    list.push_back({{"type", totals.type},
                    {"tasks", totals.tasks},
                    {"runs", totals.runs},
                    {"moves", totals.moves},
                    {"running", totals.running},
                    {"cut_short", totals.cut_short},
                    {"lost", totals.lost},
                    {"counts", std::move(counts)}});
  }
  return list;
}

}  // namespace

void set_region_events(std::vector<std::string> names, const CountOptions& options) {
  const CatalogLock lock;
  process_regions().names = std::move(names);
  process_regions().options = options;
}

void begin_region(std::string_view name) { this_thread_recorder().begin(name); }
void end_region(std::string_view name) { this_thread_recorder().end(name); }

EventSet& thread_event_set() { return this_thread_recorder().set(); }

std::string region_report() {
  const CatalogLock lock;
  auto threads = nlohmann::ordered_json::array();
  for (auto& thread : process_regions().threads) {
    if (thread.generation == fork_generation)
      threads.push_back({{"id", thread.id}, {"regions", regions_json(thread.recorder)}});
  }
  const nlohmann::ordered_json report{{"catkit", version()},
                                      {"pid", ::getpid()},
                                      {"threads", std::move(threads)},
                                      {"task_types", tasks_json()}};
  return report.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace catkit
