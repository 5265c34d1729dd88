// Observations: everything measured on one PMU, by column, whichever kind of file it came from.
#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/harness/recording/measurement_table.hpp"
#include "catkit/harness/recording/recording.hpp"

namespace catkit {

inline constexpr double not_known = std::numeric_limits<double>::quiet_NaN();

/// A row: one run of one kernel.
struct ObservedKernel {
  std::string name;
  std::string family;  ///< in a CSV table, the name up to its first `/`
  std::vector<std::string> edges;
  bool held_out = false;
  double resolution = 1;  ///< as in RecordedKernel; a CSV table holds counts of whole runs
  std::map<std::string, std::string> parameters;
  std::size_t original = 0;  ///< the first row that this one repeats, or else its own
  /// One row for all the repeats and sizes of a kernel, which are one piece of evidence.
  std::size_t distinct = 0;
  /// In a table, the largest reading of an event that fires on this kernel alone. Set on its `distinct` row.
  double own_work = 0;
  double length = 0;  ///< of the run, in a CSV table, where its largest reading stands for it
  std::string part;   ///< as in Kernel
  std::map<std::string, double>
      leeway;  ///< by quantity: how far silicon may rightly differ from the expected count
};

struct ObservedEvent : RecordedEvent {
  std::vector<double> values;    ///< per row; NaN where there is no reading
  std::vector<double> spreads;   ///< per row
  std::vector<Status> statuses;  ///< per row. A CSV table leaves this and `spreads` empty.
  double lowest = 0;             ///< of the values
  double highest = 0;
  std::vector<std::string> wrapped;  ///< the kernels on which its counter wrapped, which have no value

  [[nodiscard]] double spread(std::size_t row) const { return spreads.empty() ? 0 : spreads[row]; }
  [[nodiscard]] Status status(std::size_t row) const {
    return statuses.empty() ? Status::counted : statuses[row];
  }
};

struct ObservedQuantity : Quantity {
  std::vector<double> expected;  ///< per row; NaN where it is unknown
  /// Families and kernels that its meaning needs and that could have run, but did not.
  std::vector<std::string> untested;
  /// Parts of its meaning that no kernel could exercise on the machine. Tables and older recordings do not
  /// say.
  std::optional<std::vector<std::string>> lacks;
  bool requested = true;           ///< false if kernels declare it but no suite asked for it
  std::optional<double> absolute;  ///< if set, the floor on every row, in the unit of the readings
  std::optional<ShippedFormula> shipped;
};

struct Observations {
  Origin source = Origin::unstated;
  std::string pmu;
  Machine machine;                 ///< of the first recording
  std::vector<std::string> cpus;   ///< Machine::cpu_id of every recording
  std::vector<std::string> files;  ///< where it was read from
  std::vector<std::string> caveats;
  std::vector<ObservedKernel> kernels;  ///< only those that ran
  /// Sorted by name, so that no result depends on a file's order. A silent event is here, reading zero.
  std::vector<ObservedEvent> events;
  std::vector<DroppedEvent> uncounted;  ///< events that were tried but could not be counted
  std::vector<ObservedQuantity> quantities;
  std::vector<Recount> recounts;
  bool search_finished = true;  ///< false if a search of raw codes left some untried
};

Observations observe(const Recording& recording);
/// A shipped quantity keeps its preset and tolerance; any other gets the default tolerance.
/// Throws InputError if a quantity is there under both its own name and its preset's.
Observations observe(MeasurementTable table);

struct LoadOptions {
  std::string pmu;                  ///< the PMU that CSV tables were measured on, if it is known
  std::optional<double> relative;   ///< replaces each quantity's Tolerance::relative
  std::optional<double> absolute;   ///< replaces each quantity's floor, and is in the unit of the readings
  std::vector<std::string> ignore;  ///< kernels to leave out; a name that is in no input is an error
};

/// Reads recordings and CSV tables, and merges those of one PMU, core type, source and conditions.
/// CSV tables name no PMU, so they merge only if `options` names it or they have the same events.
/// Throws InputError.
std::vector<Observations> load_observations(std::span<const std::string> paths,
                                            const LoadOptions& options = {});

/// What an entry that is fitted from them holds under: the machine's conditions, and its emulator.
std::map<std::string, std::string> conditions_of(const Observations& observations);

/// Sorts the events, finds their ranges and the runs' lengths, and marks the repeats and sizes of each
/// kernel.
void put_in_order(Observations& observations);
void find_range(ObservedEvent& event);

/// The upper median; 0 if there are no values.
double median_of(std::vector<double> values);

/// What a few stray counts could add to a reading on this row.
inline double noise_floor(const Observations& observations, const ObservedQuantity& quantity,
                          std::size_t row) {
  return quantity.absolute.value_or(quantity.tolerance.floor * observations.kernels[row].resolution);
}

/// These ignore letter case, and give null if there is none. A quantity also goes by its preset's name.
const ObservedEvent* find_event(const Observations& observations, std::string_view name);
const ObservedQuantity* find_quantity(const Observations& observations, std::string_view name);

}  // namespace catkit
