// Every perf event that a machine has a name for, and how each name is encoded.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/base/cpu.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/components/perf/event.hpp"
#include "catkit/components/perf/libpfm.hpp"

namespace catkit {

/// Reads sysfs, event lists and libpfm4 only as names need them. Safe from any thread.
class PerfCatalog : Immovable {
 public:
  /// `root` holds sys/ and proc/. `event_lists` are JSON files, or folders of them.
  explicit PerfCatalog(std::filesystem::path root, std::vector<std::filesystem::path> event_lists = {})
      : root_(std::move(root)), event_lists_(std::move(event_lists)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  const std::vector<SysfsPmu>& pmus();
  /// One per core type; none if the kernel has no hardware PMU.
  std::vector<const SysfsPmu*> core_pmus();
  /// Null if the kernel has none for that CPU.
  const SysfsPmu* core_pmu_of(int cpu);
  bool hybrid() { return core_pmus().size() > 1; }
  /// The identity of the CPUs that a core PMU serves; for null, of the first CPU.
  Cpu cpu_of(const SysfsPmu* core);
  /// libpfm4's table for a core PMU (for null, for the first CPU); empty if it does not know this CPU.
  std::string libpfm_name(const SysfsPmu* core);

  /// Nothing if the name is unknown. Throws InputError if it is malformed or ambiguous, and Refused if it
  /// needs a PMU that is absent.
  std::optional<PerfEvent> find(std::string_view name);

  /// Every named event and unit mask of one PMU, from the event lists, libpfm4 and sysfs. Only
  /// sysfs's names can repeat an encoding. On a hybrid CPU the names are `pmu/EVENT/`.
  std::vector<EventInfo> events_of(const SysfsPmu& pmu);
  /// Those that the event lists give for it.
  const std::vector<NamedEvent>& listed_events(const SysfsPmu& pmu);
  /// Those of every PMU, and the generic and topdown events.
  std::vector<EventInfo> events();

  /// An event from its bits. Its name is its encoding: "r1c7" or "cpu_core/config=0x1c7/".
  PerfEvent raw_event(const SysfsPmu* pmu, const ConfigWords& config);

 private:
  const std::vector<NamedEvent>& sysfs_events(const SysfsPmu& pmu);
  const NamedEvent* find_named(const SysfsPmu& pmu, std::string_view name);
  std::vector<std::string> libpfm_tables(const SysfsPmu* core);
  /// By name, what the event lists and then the shipped table give.
  const std::map<std::string, ConfigWords>& vendor_encodings(const SysfsPmu& core);
  void refuse_false_pseudo_encoding(const PerfEvent& event, const std::string& name);
  std::vector<EventInfo> topdown_events();

  std::optional<PerfEvent> find_plain(std::string_view name);
  std::optional<PerfEvent> find_qualified(std::string_view pmu_name, std::string_view terms);
  std::optional<PerfEvent> find_on(const SysfsPmu* pmu, std::string_view name);
  std::optional<PerfEvent> find_in_libpfm(const SysfsPmu* core, std::string_view name);
  PerfEvent from_terms(const SysfsPmu& pmu, std::string_view terms);
  PerfEvent from_named(const SysfsPmu& pmu, const NamedEvent& named, std::string_view more_terms = "");

  std::filesystem::path root_;
  std::vector<std::filesystem::path> event_lists_;
  std::optional<std::vector<SysfsPmu>> pmus_;
  std::map<const SysfsPmu*, std::vector<NamedEvent>> sysfs_events_;
  std::map<const SysfsPmu*, std::vector<NamedEvent>> listed_events_;
  std::map<const SysfsPmu*, std::map<ConfigWords, std::string>> generic_names_;
  std::map<const SysfsPmu*, std::vector<std::string>> libpfm_tables_;
  std::map<const SysfsPmu*, std::map<std::string, ConfigWords>> vendor_encodings_;
};

/// Also adds it to the encoding. Throws InputError if the event has another mode.
void set_mode(PerfEvent& event, Mode mode);

/// How a name or an encoding says that it counts in this mode.
std::string_view mode_suffix(Mode mode);

/// This machine's, with the event lists in CATKIT_EVENT_LISTS.
PerfCatalog& host_catalog();

}  // namespace catkit
