// A recording: what each kernel should count, and what each event read on it.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/base/status.hpp"
#include "catkit/base/topology.hpp"
#include "catkit/harness/presets/origin.hpp"
#include "catkit/harness/presets/quantity.hpp"

namespace catkit {

/// One event's count per iteration of one kernel. A reading that failed has no value, never a zero.
struct Reading {
  std::optional<double> value;
  double spread = 0;  ///< how far the value could be off, judged by the repeats, in the same unit
  Status status = Status::not_scheduled;
};

/// The most readings of one event that a brief disturbance can spoil.
constexpr std::size_t a_few_of(std::size_t kernels) { return 2 + kernels / 32; }

struct RecordedEvent {
  std::string name;
  std::string encoding;  ///< as in PmuPresets::encodings; empty for a stand-in's event
  std::string generic;   ///< the generic perf event with the same encoding, if there is one
};

/// An event that was tried but has no readings.
struct DroppedEvent {
  std::string name;
  Status status = Status::counted;  ///< counted: it ran on every kernel and stayed silent
};

enum class KernelStatus {
  ok,
  skipped,  ///< this machine cannot run it
  failed,   ///< it should have run, and did not
};
inline constexpr std::array<std::string_view, 3> kernel_status_names{"ok", "skipped", "failed"};
constexpr std::string_view name_of(KernelStatus status) {
  return kernel_status_names[static_cast<std::size_t>(status)];
}

/// What a kernel's time says of the misses that it declares.
enum class TimeCheck { agrees, too_fast, cannot_tell };
inline constexpr std::array<std::string_view, 3> time_check_names{"agrees", "too-fast", "cannot-tell"};

struct RecordedKernel {
  std::string name;
  std::string family;  ///< the template that it was expanded from
  std::map<std::string, std::string> parameters;
  std::vector<std::string> edges;  ///< see Quantity::edges
  bool held_out = false;           ///< kept out of the search, to judge the formula found
  KernelStatus status = KernelStatus::ok;
  bool confirmed = false;  ///< a trace agreed with its declared counts, and its time does not refute them
  std::string reason;      ///< why it was skipped, failed or is unconfirmed
  /// Per iteration, the harness's loop included. A quantity that is not here is unknown.
  std::map<std::string, double> expect;
  /// What one stray count in a run adds to a reading: 1 / the iterations measured, or 0 for an exact source.
  double resolution = 0;
  std::optional<double> nanoseconds;  ///< per iteration, from a native run
  std::vector<Reading> readings;      ///< one per event of the recording, or none if it did not run
  /// Of its machine code and memory, to tell whether it has changed. Older recordings have none.
  std::optional<std::string> digest;
  std::optional<bool> not_reached;  ///< it failed only because the run was interrupted
  std::optional<std::vector<std::string>>
      lacks;  ///< the processor's missing features, if it was skipped for those
  std::optional<std::map<std::string, double>> leeway;  ///< per iteration; see Kernel::leeway
  std::optional<std::string> part;                      ///< as in Kernel
  std::optional<TimeCheck> time_check;                  ///< unset if it declares no miss
};

/// A fitted formula's events, counted as one group on the held-out kernels.
struct Recount {
  std::string quantity;
  std::vector<Term> terms;
  bool together = false;        ///< the events fit on the PMU at once
  std::optional<double> error;  ///< the largest relative error, if anything was counted
  bool agrees = false;          ///< within tolerance on every kernel counted
};

/// What the shipped table for this CPU gives for a quantity, over the recording's events.
struct ShippedFormula {
  std::string quantity;
  std::vector<Term> terms;
  std::vector<std::string> caveats;
};

/// A cache level as timing found it.
struct TimedCache {
  int level = 0;
  double bytes = 0;
  double latency_ns = 0;
};

/// The time of a dependent load in a random chain of this size.
struct TimedFootprint {
  double bytes = 0;
  double latency_ns = 0;
};

/// One cache of a simulator's model.
struct ModelledCache {
  double bytes = 0;
  double ways = 0;
  double line_bytes = 0;
};

struct CacheModel {
  ModelledCache l1i;
  ModelledCache l1d;
  ModelledCache last;
};

/// What a table of characteristics means to a report.
enum class TableRole {
  flop_rate,  ///< GFLOP/s on one core
  bandwidth,  ///< GB/s on one core
  caches,     ///< the same as Recording::caches, and the latency of memory
};
inline constexpr std::array<std::string_view, 3> table_role_names{"flop_rate", "bandwidth", "caches"};

/// Any other property of the machine that timing alone gives, such as a FLOP rate.
struct Characteristic {
  std::string title;  ///< with its unit; those of one title form a table
  std::string row;
  std::string column;
  double value = 0;
  std::optional<TableRole> role;
  std::optional<int> digits;  ///< the significant ones, if no more repeat from run to run
};

struct Machine {
  std::string cpu_id;  ///< Cpu::id, or a GPU's chip name
  std::string cpu_name;
  std::string arch;
  std::string core_type;   ///< the PMU's sysfs name on a hybrid CPU, else empty
  std::string hypervisor;  ///< or emulator; empty on bare metal
  std::string host;
  /// What a formula fitted here depends on, such as sve_bits.
  std::map<std::string, std::string> conditions;
  /// Anything else worth knowing about the run, such as the core used or the page size.
  std::map<std::string, std::string> facts;
  std::optional<Topology> topology;  ///< of the host; older recordings and imported tables have none
};

/// Counts can be merged or compared only if they agree in this.
struct PmuIdentity {
  Origin source;
  std::string pmu;
  std::string core_type;
  std::string cpu_id;  ///< only for a stand-in, which has one name on every CPU

  PmuIdentity(Origin origin, std::string pmu_name, const Machine& machine)
      : source(origin),
        pmu(std::move(pmu_name)),
        core_type(machine.core_type),
        cpu_id(source == Origin::hardware ? "" : machine.cpu_id) {}

  auto operator<=>(const PmuIdentity&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is implicit
};

struct Recording {
  Origin source = Origin::unstated;
  std::string pmu;  ///< libpfm4's name or else the CPU's id; a stand-in goes by its own name
  std::string suite;
  std::string started;  ///< UTC, ISO 8601
  bool interrupted = false;
  Machine machine;
  std::map<std::string, std::string> versions;
  std::vector<std::string> caveats;  ///< doubts about the whole run
  std::vector<Quantity> quantities;  ///< the ones to fit, as they were defined at the time
  /// Per quantity, the families that its meaning needs and this machine could run, but that the suite lacked.
  std::map<std::string, std::vector<std::string>> untested;
  /// Per quantity, the parts of its meaning that no kernel could exercise on this machine.
  std::optional<std::map<std::string, std::vector<std::string>>> lacks;
  std::vector<RecordedEvent> events;
  std::vector<DroppedEvent> dropped;
  std::vector<std::vector<std::string>> groups;
  std::vector<RecordedKernel> kernels;
  std::vector<Recount> recounts;
  std::vector<TimedCache> caches;
  std::vector<Characteristic> characteristics;
  std::optional<std::vector<ShippedFormula>> shipped;  ///< unset for a stand-in, and in older recordings
  std::optional<bool> search_finished;  ///< if raw codes were searched, whether all of them were tried
  std::optional<bool> disturbed;  ///< other work shared the core, so its times and cache counts are in doubt
  std::optional<std::vector<TimedFootprint>> latency_curve;  ///< if the caches were timed
  std::optional<CacheModel> cache_model;                     ///< if callgrind made the counts
};

inline PmuIdentity pmu_identity(const Recording& recording) {
  return {recording.source, recording.pmu, recording.machine};
}

/// Throws InputError.
Recording read_recording(const std::filesystem::path& path);
std::string json_text(const Recording& recording);
/// As a recording holds it.
std::string json_text(const Topology& topology);

}  // namespace catkit
