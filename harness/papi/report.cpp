#include "catkit/harness/papi/report.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/engine/exit_report.hpp"
#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/machine.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

const auto loaded_at = time_on_clock(CLOCK_REALTIME);

std::string json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// PAPI writes its numbers as strings.
std::string quoted_number(long long number) { return fmt::format("\"{}\"", number); }

/// Nested objects, written as they come: the report has an entry for each visit, and a tree of millions would
/// be too large. Keys and values are JSON already.
class ReportText {
 public:
  explicit ReportText(const TextSink& sink) : sink_(sink) {}

  void field(std::string_view key, std::string_view value) {
    if (text_.back() != '{') text_ += ',';
    if (text_.size() > 65536) {
      sink_(text_);
      text_.clear();
    }
    new_line();
    text_.append(key).append(":").append(value);
  }
  void open(std::string_view key) {
    field(key, "{");
    ++depth_;
  }
  void close() {
    --depth_;
    if (text_.back() != '{') new_line();
    text_ += '}';
  }
  void finish() {
    close();
    sink_(text_ += '\n');
  }

 private:
  void new_line() { text_.append("\n").append(2 * depth_, ' '); }

  const TextSink& sink_;
  std::string text_ = "{";
  std::size_t depth_ = 1;
};

/// One visit's readings, in the order in which they were taken.
struct Visit {
  std::deque<RegionReading>::const_iterator first;
  std::ptrdiff_t size;

  [[nodiscard]] const RegionReading& back() const { return first[size - 1]; }
};

/// In place, since the log may have filled the memory.
void sort_by_visit(ThreadLog& log) {
  std::uint32_t number = 0;
  for (auto& reading : log.readings) reading.number = number++;
  std::ranges::sort(log.readings, {},
                    [](const RegionReading& reading) { return std::pair(reading.visit, reading.number); });
}

/// Calls `use` for each visit that has ended, and either has all of its counts or lacks one. Returns how
/// many.
template <typename Use>
std::size_t for_each_visit(const ThreadLog& log, bool complete, const Use& use) {
  std::size_t visits = 0;
  for (auto next = log.readings.begin(); next != log.readings.end();) {
    const auto first = next;
    while (next != log.readings.end() && next->visit == first->visit) ++next;
    const Visit visit{first, next - first};
    if (!visit.back().at_end || std::ranges::all_of(first, next, &RegionReading::complete) != complete)
      continue;
    use(visit);
    ++visits;
  }
  return visits;
}

std::size_t count_visits(const ThreadLog& log, bool complete) {
  return for_each_visit(log, complete, [](const Visit&) {});
}

void put_visit(ReportText& text, const ThreadLog& log, const Visit& readings,
               std::span<const std::string> event_keys) {
  const auto put = [&](std::string_view key, const auto& number_of) {
    const auto value = [&](const RegionReading& reading) {
      const auto number = number_of(reading);
      return number == not_counted && !reading.complete ? "null" : quoted_number(number);
    };
    if (readings.size == 1) return text.field(key, value(readings.back()));
    text.open(key);
    text.field(R"("region_value")", value(readings.back()));
    for (std::ptrdiff_t i = 1; i < readings.size; ++i)
      text.field(fmt::format(R"("read_{}")", i), value(readings.first[i - 1]));
    text.close();
  };
  const auto& end = readings.back();
  text.open(quoted_number(static_cast<long long>(end.visit)));
  text.field(R"("name")", json_text(*end.name));
  text.field(R"("parent_region_id")", quoted_number(end.parent));
  put(R"("cycles")", [](const RegionReading& reading) { return reading.ticks; });
  put(R"("real_time_nsec")", [](const RegionReading& reading) { return reading.nanoseconds; });
  for (std::size_t i = 0; i < event_keys.size(); ++i)
    put(event_keys[i],
        [&](const RegionReading& reading) { return log.counts[reading.number * event_keys.size() + i]; });
  text.close();
}

/// By the name of a region.
std::map<std::string_view, UncountedWork> uncounted_work(const ThreadLog& log,
                                                         std::span<const ThreadLog> threads) {
  std::map<std::string_view, UncountedWork> regions;
  for (const auto& region : log.names) {
    const auto time_inside = [&](int thread) {
      const auto other = std::ranges::find(threads, thread, &ThreadLog::thread);
      const bool has_it = other != threads.end() && other->names.contains(region.first);
      return (has_it ? other->names.at(region.first).times : VisitTimes()).during(region.second.times);
    };
    if (const auto work = region.second.others.uncounted(time_inside)) regions[region.first] = work;
  }
  return regions;
}

/// PAPI's tools take all that is under "regions" to be counts, so the rest stands beside it.
void put_thread(ReportText& text, const ThreadLog& log, std::span<const ThreadLog> threads,
                std::span<const std::string> event_keys) {
  const auto put_all = [&](std::string_view key, bool complete) {
    text.open(key);
    for_each_visit(log, complete, [&](const Visit& visit) { put_visit(text, log, visit, event_keys); });
    text.close();
  };
  put_all(R"("regions")", true);
  if (count_visits(log, false) > 0) put_all(R"("incomplete_regions")", false);
  const auto uncounted = uncounted_work(log, threads);
  if (uncounted.empty()) return;
  text.open(R"("uncounted")");
  for (const auto& [name, work] : uncounted) {
    text.open(json_text(name));
    text.field(R"("threads")", quoted_number(static_cast<long long>(work.threads)));
    text.field(R"("processes")", quoted_number(static_cast<long long>(work.processes)));
    text.field(R"("cpu_time_nsec")", quoted_number(work.cpu_time.count()));
    text.close();
  }
  text.close();
}

void warn_of_gaps(std::span<const ThreadLog> threads) {
  std::size_t open = 0;
  std::size_t incomplete = 0;
  std::size_t lost = 0;
  std::size_t partial = 0;
  for (const auto& log : threads) {
    open += log.visits - log.lost_visits - count_visits(log, true) - count_visits(log, false);
    incomplete += count_visits(log, false);
    lost += log.lost_visits;
    partial += uncounted_work(log, threads).size();
  }
  if (open > 0) warn(fmt::format("regions that never ended are not in the report: {}", open));
  if (incomplete > 0)
    warn(fmt::format("{} visits lack a count, and are under \"incomplete_regions\"", incomplete));
  if (lost > 0) warn(fmt::format("visits that were not recorded, for lack of memory: {}", lost));
  if (partial > 0)
    warn(fmt::format("regions that leave out the work of other threads or processes: {}; see \"uncounted\"",
                     partial));
}

void put_report(const TextSink& sink, std::span<const ReportedEvent> events,
                std::span<const ThreadLog> threads) {
  const auto& hardware = processor_info();
  ReportText text(sink);
  text.field(
      R"("papi_version")",
      fmt::format(R"("{}.{}.{}.{}")", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
                  PAPI_VERSION_REVISION(PAPI_VERSION), PAPI_VERSION_INCREMENT(PAPI_VERSION)));
  text.field(R"("cpu_info")", json_text(hardware.model_string));
  text.field(R"("max_cpu_rate_mhz")", quoted_number(hardware.cpu_max_mhz));
  text.field(R"("min_cpu_rate_mhz")", quoted_number(hardware.cpu_min_mhz));
  std::vector<std::string> event_keys;
  text.open(R"("event_definitions")");
  for (const auto& event : events) {
    text.open(event_keys.emplace_back(json_text(event.label)));
    text.field(R"("component")", json_text(component_name(event.component)));
    text.field(R"("type")", json_text(event.instant ? "instant" : "delta"));
    text.close();
  }
  text.close();
  text.open(R"("threads")");
  for (const auto& log : threads) {
    text.open(quoted_number(&log - threads.data()));
    put_thread(text, log, threads, event_keys);
    text.close();
  }
  text.close();
  text.finish();
}

std::uint64_t rank_of_process() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "ALPS_APP_PE", "PMI_RANK", "SLURM_PROCID"}) {
    if (const auto rank = parse_unsigned(setting(name))) return *rank;
  }
  return ::getpid();
}

}  // namespace

std::filesystem::path claim_report_folder() {
  auto folder =
      std::filesystem::absolute(std::filesystem::path(setting("PAPI_OUTPUT_DIRECTORY")) / "papi_hl_output");
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) return folder;
  // A folder that has changed since this process began holds the reports of its fellow ranks.
  if (std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec) >=
      loaded_at)
    return folder;
  std::tm changed{};
  char stamp[32];
  std::strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", ::localtime_r(&status.st_mtime, &changed));
  const auto kept = fmt::format("{}-{}-{}", folder.string(), stamp, ::getpid());
  if (std::rename(folder.c_str(), kept.c_str()) != 0 && errno != ENOENT)
    warn(fmt::format("{} cannot be renamed, so it will also hold an earlier run's reports", folder.string()));
  return folder;
}

void write_report(const std::filesystem::path& folder, std::span<const ReportedEvent> events,
                  std::span<ThreadLog> threads) {
  std::ranges::for_each(threads, sort_by_visit);
  warn_of_gaps(threads);
  const auto report = [&](const TextSink& sink) { put_report(sink, events, threads); };
  if (!setting("PAPI_REPORT").empty())
    report([](std::string_view piece) { std::fwrite(piece.data(), 1, piece.size(), stdout); });
  const auto place = write_exit_report(folder / fmt::format("rank_{:06}.json", rank_of_process()), report);
  if (place && !setting("PAPI_HL_VERBOSE").empty()) warn("regions are in " + place->string());
}

}  // namespace catkit::papi
