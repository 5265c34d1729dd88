#include "catkit/harness/engine/regions.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/engine/exit_report.hpp"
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

RegionSettings& region_settings() { return lasting<RegionSettings>(); }

/// Visits for which there was no memory: those that are open on this thread, and all of the process's.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::size_t open_lost_visits = 0;
std::atomic<std::uint64_t> lost_visits = 0;
/// A program that has no regions must not wait for the CatalogLock at exit.
std::atomic<bool> has_begun = false;

[[gnu::constructor]] void forget_lost_visits_in_children() {
  ::pthread_atfork(nullptr, nullptr, [] { lost_visits = open_lost_visits = 0; });
}

/// Regions open descriptors implicitly, so they leave the last eighth of the limit to the program.
void require_spare_descriptors() {
  const Descriptor lowest_free(::open("/", O_PATH | O_CLOEXEC));
  const auto limit = descriptor_limit();
  if (!lowest_free) check_descriptors(errno, "not counted");
  if (lowest_free && static_cast<rlim_t>(lowest_free.get()) >= limit - limit / 8)
    check_descriptors(EMFILE, "not counted");
}

/// Looking a name up can take a descriptor too.
std::vector<Event> events_named(const std::vector<std::string>& names) {
  try {
    return Selection(names).events();
  } catch (const OutOfDescriptors&) {
    return transformed(names, [](const std::string& name) { return Event{{.name = name}}; });
  }
}

[[gnu::noinline]] ThreadRecorders& start_recording_thread() {
  const CatalogLock lock;
  auto& settings = region_settings();
  has_begun = true;
  reserve_for_report();
  if (!settings.folder) {
    std::error_code no_folder;
    settings.folder = std::filesystem::current_path(no_folder);
  }
  auto names = split_event_list(setting("CATKIT_EVENTS"));
  if (names.empty()) names = settings.names;
  try {
    require_spare_descriptors();
    if (names.empty()) names = settings.names = default_events(settings.options);
    return RecordingThreads::add(EventSet(names, settings.options));
  } catch (const OutOfDescriptors& error) {
    if (names.empty()) names = software_default_events();
    return RecordingThreads::add(ThreadRecorders::Shortage{error.what(), events_named(names)});
  }
}

ThreadRecorders& this_thread_recorders() {
  auto* own = RecordingThreads::own();
  return own != nullptr ? *own : start_recording_thread();
}

nlohmann::ordered_json uncounted_json(const UncountedWork& work) {
  return {{"threads", work.threads},
          {"processes", work.processes},
          {"cpu_seconds", std::chrono::duration<double>(work.cpu_time).count()}};
}

nlohmann::ordered_json region_json(const ThreadRecorders& thread, const RegionTotals& region,
                                   const UncountedWork& uncounted) {
  auto counts = nlohmann::ordered_json::array();
  for (std::size_t i = 0; i < region.values.size(); ++i)
    counts.push_back(count_json(thread.regions.events()[i], region.values[i]));
  if (thread.shortage) {
    for (const auto& event : thread.shortage->events)
      counts.push_back(count_json(event, Value::missing(Status::unreadable), thread.shortage->reason));
  }
  nlohmann::ordered_json entry{{"name", region.name},
                               {"parent", region.parent ? nlohmann::ordered_json(*region.parent) : nullptr},
                               {"visits", region.visits},
                               {"open", region.open},
                               {"seconds", std::chrono::duration<double>(region.real_time).count()},
                               {"counts", std::move(counts)}};
  if (uncounted) entry["uncounted"] = uncounted_json(uncounted);
  return entry;
}

nlohmann::ordered_json tasks_json() {
  auto list = nlohmann::ordered_json::array();
  for (const auto& totals : task_totals()) {
    auto counts = nlohmann::ordered_json::array();
    for (const auto& [event, value, reason] : totals.counts)
      counts.push_back(count_json(*event, value, reason));
    list.push_back({{"type", totals.type},
                    {"tasks", totals.tasks},
                    {"runs", totals.runs},
                    {"moves", totals.moves},
                    {"running", totals.running},
                    {"cut_short", totals.cut_short},
                    {"lost", totals.lost},
                    {"counts", std::move(counts)}});
    if (totals.uncounted) list.back()["uncounted"] = uncounted_json(totals.uncounted);
  }
  return list;
}

/// The JSON text of a value that stands `depth` levels deep.
std::string nested_text(const nlohmann::ordered_json& value, std::size_t depth) {
  std::string text;
  for (const char c : value.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace)) {
    text += c;
    if (c == '\n') text.append(2 * depth, ' ');
  }
  return text;
}

/// One region at a time, so that it needs little memory. Returns how many regions leave out work that others
/// did. Hold the CatalogLock.
std::size_t put_report(const TextSink& put) {
  std::map<int, RegionRecorder*> counting;
  for (auto& thread : RecordingThreads::all()) {
    if (!thread.shortage) counting[thread.id] = &thread.regions;
  }
  std::size_t partial = 0;
  put(fmt::format("{{\n  \"catkit\": \"{}\",\n  \"pid\": {},\n  \"lost_visits\": {},\n  \"threads\": [",
                  version(), ::getpid(), lost_visits.load()));
  for (auto& thread : RecordingThreads::all()) {
    put(fmt::format("{}\n    {{\n      \"id\": {},\n      \"regions\": [",
                    &thread == &RecordingThreads::all().front() ? "" : ",", thread.id));
    for (std::size_t number = 0;; ++number) {
      const auto next = thread.regions.totals(number, 1);
      if (next.empty()) break;
      const auto& region = next.front();
      const auto own = thread.regions.visit_times(region.name);
      const auto uncounted = region.others.uncounted([&](int other) {
        return (counting.contains(other) ? counting[other]->visit_times(region.name) : VisitTimes())
            .during(own);
      });
      if (uncounted) ++partial;
      put((number == 0 ? "\n        " : ",\n        ") +
          nested_text(region_json(thread, region, uncounted), 4));
    }
    put("\n      ]\n    }");
  }
  put("\n  ],\n  \"task_types\": " + nested_text(tasks_json(), 1) + "\n}\n");
  return partial;
}

/// It runs after the exit handlers and static destructors of the program and of every library that links this
/// one. An exit handler would run before those of objects that were made before the first region.
[[gnu::destructor]] void write_report_at_exit() {
  if (auto* own = RecordingThreads::own(); own != nullptr && own->tasks) own->tasks->close();
  if (!has_begun && lost_visits == 0) return;
  const CatalogLock lock;
  try {
    release_report_reserve();
    const auto& threads = RecordingThreads::all();
    if (threads.empty() && lost_visits == 0) return;
    std::string name(setting("CATKIT_REPORT"));
    if (name.empty()) name = fmt::format("catkit-regions-{}.json", ::getpid());
    std::size_t partial = 0;
    const auto written = write_exit_report(region_settings().folder.value_or("") / name,
                                           [&](const TextSink& put) { partial = put_report(put); });
    if (written) warn("regions are in " + written->string());
    if (partial > 0)
      warn(fmt::format("regions that leave out the work of other threads or processes: {}; see \"uncounted\"",
                       partial));
    for (const auto& totals : task_totals()) {
      if (totals.uncounted)
        warn(fmt::format(
            "tasks of type \"{:.80}\" leave out threads or processes that they started; see \"uncounted\"",
            totals.type));
    }
    const auto is_short = [](const ThreadRecorders& thread) { return thread.shortage.has_value(); };
    if (const auto first = std::ranges::find_if(threads, is_short); first != threads.end())
      warn(fmt::format("{} of {} threads: {}", std::ranges::count_if(threads, is_short), threads.size(),
                       first->shortage->reason));
    if (lost_visits > 0)
      warn(fmt::format("visits that were not recorded, for lack of memory: {}", lost_visits.load()));
  } catch (const std::bad_alloc&) {
    std::fputs("catkit: out of memory for the report on regions\n", stderr);
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

}  // namespace

void set_region_events(std::vector<std::string> names, const CountOptions& options) {
  const CatalogLock lock;
  region_settings().names = std::move(names);
  region_settings().options = options;
}

void begin_region(std::string_view name) {
  try {
    if (open_lost_visits == 0) return this_thread_recorders().regions.begin(name);
  } catch (const std::bad_alloc&) {
    // The visit is lost, and so are those inside it, which have no parent to go under.
  }
  ++open_lost_visits;
  ++lost_visits;
}

void end_region(std::string_view name) {
  if (open_lost_visits == 0) return this_thread_recorders().regions.end(name);
  --open_lost_visits;
}

EventSet& thread_event_set() {
  auto& own = this_thread_recorders();
  if (own.shortage) throw OutOfDescriptors(own.shortage->reason);
  return own.regions.set();
}

std::string region_report() {
  const CatalogLock lock;
  std::string text;
  put_report([&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace catkit
