#include "catkit/harness/engine/regions.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/engine/json.hpp"
#include "catkit/harness/engine/tasks.hpp"
#include "catkit/harness/engine/thread_recorders.hpp"
#include "catkit/harness/engine/trial.hpp"

namespace catkit {
namespace {

/// Under the CatalogLock. A forked child keeps them.
struct RegionSettings {
  std::vector<std::string> names;
  CountOptions options;
  std::optional<std::filesystem::path> folder;  ///< where the first region began
};

RegionSettings& region_settings() {
  static auto* const settings = new RegionSettings;  // outlives the report at exit
  return *settings;
}

void write_report_at_exit() {
  if (auto* own = RecordingThreads::own(); own != nullptr && own->tasks) own->tasks->close();
  const CatalogLock lock;
  if (RecordingThreads::all().empty()) return;
  const char* given = ::secure_getenv("CATKIT_REPORT");
  const auto name =
      given != nullptr && *given != '\0' ? given : fmt::format("catkit-regions-{}.json", ::getpid());
  std::string outcome;
  try {
    outcome = "regions are in " +
              write_new_file(region_settings().folder.value_or("") / name, region_report()).string();
  } catch (const std::exception& error) {
    outcome = error.what();
  }
  std::fprintf(stderr, "catkit: %s\n", printable(outcome).c_str());
}

[[gnu::noinline]] ThreadRecorders& start_recording_thread() {
  const CatalogLock lock;
  auto& settings = region_settings();
  const char* chosen = ::secure_getenv("CATKIT_EVENTS");
  auto names = split_event_list(chosen != nullptr ? chosen : "");
  if (names.empty() && settings.names.empty()) settings.names = default_events(settings.options);
  if (names.empty()) names = settings.names;

  EventSet set(std::move(names), settings.options);
  if (!settings.folder) {
    std::error_code no_folder;
    settings.folder = std::filesystem::current_path(no_folder);
    std::atexit(write_report_at_exit);
  }
  return RecordingThreads::add(std::move(set));
}

RegionRecorder& this_thread_recorder() {
  auto* own = RecordingThreads::own();
  return (own != nullptr ? *own : start_recording_thread()).regions;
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
  region_settings().names = std::move(names);
  region_settings().options = options;
}

void begin_region(std::string_view name) { this_thread_recorder().begin(name); }
void end_region(std::string_view name) { this_thread_recorder().end(name); }

EventSet& thread_event_set() { return this_thread_recorder().set(); }

std::string region_report() {
  const CatalogLock lock;
  auto threads = nlohmann::ordered_json::array();
  for (auto& thread : RecordingThreads::all())
    threads.push_back({{"id", thread.id}, {"regions", regions_json(thread.regions)}});
  const nlohmann::ordered_json report{{"catkit", version()},
                                      {"pid", ::getpid()},
                                      {"threads", std::move(threads)},
                                      {"task_types", tasks_json()}};
  return report.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace catkit
