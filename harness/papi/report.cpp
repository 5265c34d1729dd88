#include "catkit/harness/papi/report.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/perf/sysfs_pmu.hpp"
#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/machine.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

// The report is written as text: it has an entry for each visit, and a tree of millions would be too large.
using Fields = std::vector<std::string>;

const auto loaded_at = time_on_clock(CLOCK_REALTIME);

std::string json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string field(std::string_view key, std::string_view value) {
  return fmt::format("{}:{}", json_text(key), value);
}

/// PAPI writes its numbers as strings.
std::string quoted_number(long long number) { return fmt::format("\"{}\"", number); }

std::string object_text(const Fields& fields, int depth) {
  const auto line = "\n" + std::string(2 * depth, ' ');
  return fields.empty() ? "{}" : fmt::format("{{{0}  {1}{0}}}", line, join(fields, "," + line + "  "));
}

/// `readings` are the visit's own, with the one at its end last.
std::string visit_text(const ThreadLog& log, std::span<const std::size_t> readings,
                       std::span<const ReportedEvent> events) {
  const auto& visit = log.readings[readings.back()];
  Fields fields{field("name", json_text(*visit.name)),
                field("parent_region_id", quoted_number(visit.parent))};
  const auto add = [&](std::string_view key, const auto& number_of) {
    const auto value = [&](std::size_t reading) {
      const auto number = number_of(reading);
      return number == not_counted && !log.readings[reading].complete ? "null" : quoted_number(number);
    };
    if (readings.size() == 1) return fields.push_back(field(key, value(readings.back())));
    Fields values{field("region_value", value(readings.back()))};
    for (std::size_t i = 1; i < readings.size(); ++i)
      values.push_back(field(fmt::format("read_{}", i), value(readings[i - 1])));
    fields.push_back(field(key, object_text(values, 5)));
  };
  add("cycles", [&](std::size_t reading) { return log.readings[reading].ticks; });
  add("real_time_nsec", [&](std::size_t reading) { return log.readings[reading].nanoseconds; });
  for (std::size_t i = 0; i < events.size(); ++i)
    add(events[i].label, [&](std::size_t reading) { return log.counts[reading * events.size() + i]; });
  return object_text(fields, 4);
}

std::string thread_text(const ThreadLog& log, std::span<const ReportedEvent> events) {
  std::vector<std::vector<std::size_t>> readings(log.visits);
  for (std::size_t i = 0; i < log.readings.size(); ++i) readings[log.readings[i].visit].push_back(i);
  Fields counted;
  Fields incomplete;  // apart, since PAPI's tools take every value to be a number
  for (std::size_t visit = 0; visit < readings.size(); ++visit) {
    const auto& own = readings[visit];
    if (own.empty() || !log.readings[own.back()].at_end) continue;
    const bool complete = std::ranges::all_of(own, [&](std::size_t i) { return log.readings[i].complete; });
    (complete ? counted : incomplete).push_back(field(std::to_string(visit), visit_text(log, own, events)));
  }
  if (const auto open = log.visits - counted.size() - incomplete.size(); open > 0)
    warn(fmt::format("regions that never ended are not in the report: {}", open));
  Fields fields{field("regions", object_text(counted, 3))};
  if (!incomplete.empty()) {
    warn(fmt::format("{} visits lack a count, and are under \"incomplete_regions\"", incomplete.size()));
    fields.push_back(field("incomplete_regions", object_text(incomplete, 3)));
  }
  return object_text(fields, 2);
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
                  std::span<const ThreadLog> threads) {
  Fields definitions;
  for (const auto& event : events) {
    definitions.push_back(
        field(event.label, object_text({field("component", json_text(component_name(event.component))),
                                        field("type", json_text(event.instant ? "instant" : "delta"))},
                                       2)));
  }
  Fields logs;
  for (const auto& log : threads)
    logs.push_back(field(std::to_string(logs.size()), thread_text(log, events)));
  const auto& hardware = processor_info();
  const auto version_text =
      fmt::format("{}.{}.{}.{}", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
                  PAPI_VERSION_REVISION(PAPI_VERSION), PAPI_VERSION_INCREMENT(PAPI_VERSION));
  const auto text = object_text({field("papi_version", json_text(version_text)),
                                 field("cpu_info", json_text(hardware.model_string)),
                                 field("max_cpu_rate_mhz", quoted_number(hardware.cpu_max_mhz)),
                                 field("min_cpu_rate_mhz", quoted_number(hardware.cpu_min_mhz)),
                                 field("event_definitions", object_text(definitions, 1)),
                                 field("threads", object_text(logs, 1))},
                                0) +
                    "\n";
  if (!setting("PAPI_REPORT").empty()) std::fputs(text.c_str(), stdout);
  const auto path = write_new_file(folder / fmt::format("rank_{:06}.json", rank_of_process()), text);
  if (!setting("PAPI_HL_VERBOSE").empty()) warn("regions are in " + path.string());
}

}  // namespace catkit::papi
