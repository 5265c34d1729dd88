// The visits to regions, and PAPI's JSON report on them.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "catkit/harness/engine/other_work.hpp"

namespace catkit::papi {

struct ReportedEvent {
  std::string label;  ///< as PAPI_EVENTS spells it
  int code = 0;
  int component = 0;
  bool instant = false;  ///< its value at the end of a region, not its growth
};

/// A region's counts at its end, or at a PAPI_hl_read.
struct RegionReading {
  const std::string* name;
  std::size_t visit;
  long parent;  ///< an earlier visit, or -1
  bool at_end;
  bool complete;             ///< every event has a count
  std::uint32_t number = 0;  ///< its place in the log, once that is sorted
  long long ticks;
  long long nanoseconds;
};

/// What a thread knows of all its regions of one name.
struct NamedRegions {
  VisitTimes times;
  OtherWork others;
};

/// Deques, since growing one copies nothing while the regions around are counting.
struct ThreadLog {
  int thread = 0;
  std::size_t visits = 0;       ///< that have begun
  std::size_t lost_visits = 0;  ///< that ended when there was no memory to log them
  std::map<std::string_view, NamedRegions> names;
  std::deque<RegionReading> readings;
  std::deque<long long> counts;  ///< for each reading, one per event
};

/// The folder for this run's reports. One that an earlier run left is renamed, as PAPI does.
std::filesystem::path claim_report_folder();
/// Sorts the logs.
void write_report(const std::filesystem::path& folder, std::span<const ReportedEvent> events,
                  std::span<ThreadLog> threads);

}  // namespace catkit::papi
