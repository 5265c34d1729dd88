// A simulated CPU, as the files in tests/pmu/models describe it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "catkit/tests/pmu/simulator/model/signals.hpp"

namespace catkit::simulator {

/// perf_event_attr's config and config1.
struct Encoding {
  std::uint64_t config = 0;
  std::uint64_t extra = 0;

  [[nodiscard]] std::uint64_t code() const { return config & 0xf000000ff; }
  [[nodiscard]] std::uint64_t unit_mask() const { return config >> 8 & 0xff; }
  [[nodiscard]] std::uint64_t code_and_mask() const { return config & 0xf0000ffff; }
  [[nodiscard]] std::uint64_t counter_mask() const { return config >> 24 & 0xff; }
  [[nodiscard]] bool inverted() const { return (config >> 23 & 1) != 0; }
  [[nodiscard]] bool any_thread() const { return (config >> 21 & 1) != 0; }

  auto operator<=>(const Encoding&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is implicit
};

struct Noise {
  double relative = 0;  ///< the standard deviation of a run's count, as a share of it
  double stray = 0;     ///< the mean of the counts that no instruction causes, per millisecond
};

struct EventDefinition {
  SignalFormula count;
  bool speculative = false;
  Noise noise;
};

/// What an encoding counts: the definitions of each unit mask that it selects.
struct Selection {
  std::vector<const EventDefinition*> parts;
  bool overlap = false;  ///< an instruction that several parts select counts once
  std::uint64_t counter_mask = 0;
  bool inverted = false;
};

/// Counters are bits of a mask, as in Linux: general ones from 0, fixed ones from 32, topdown metrics
/// from 48.
inline constexpr int first_fixed_counter = 32;
inline constexpr int first_metric_counter = 48;

/// Registers that hold config1, and that the events with one of `configs` share.
struct ExtraRegisters {
  std::vector<std::uint64_t> configs;
  std::size_t count = 1;
  std::uint64_t valid_bits = 0;
};

/// One core type and its PMU.
struct Core {
  struct Constraint {
    std::uint64_t compared_bits;
    std::uint64_t first;
    std::uint64_t last;
    std::uint64_t counters;
  };

  std::string name;  ///< in sysfs
  std::uint32_t type = 0;
  std::map<std::string, std::string> format;
  std::map<std::string, std::uint64_t> named_events;

  int counters = 0;
  std::vector<Constraint> constraints;
  std::vector<ExtraRegisters> extra_registers;
  std::vector<std::uint64_t> paired_codes;

  int issue_width = 0;
  int retire_width = 0;
  SignalTable signals;
  SignalFormula uops, latency, divider_cycles, serialises, fuses, calls, returns, no_access;

  std::map<Encoding, EventDefinition> events;
  std::vector<std::uint64_t> overlapping_codes;
  std::vector<std::uint64_t> two_field_codes;  ///< each half of their unit mask selects by value

  [[nodiscard]] std::uint64_t allowed_counters(Encoding encoding) const;
  [[nodiscard]] const ExtraRegisters* registers_for(Encoding encoding) const;
  [[nodiscard]] const Selection& select(Encoding encoding) const;

  mutable std::map<Encoding, Selection> selections;  ///< those worked out so far
};

struct Model {
  std::string name;
  std::string vendor;
  int family = 0;
  int number = 0;
  std::string flags;
  std::string libpfm;  ///< the table that libpfm4 would pick
  std::vector<Core> cores;
  std::array<double, 3> cache_bytes{};  ///< for data, by level

  /// The processors are divided evenly among the core types, in order.
  [[nodiscard]] std::size_t core_of(int cpu) const;
};

/// Throws std::exception.
Model read_model(const std::string& path);

}  // namespace catkit::simulator
