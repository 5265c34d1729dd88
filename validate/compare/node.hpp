// A node: one input file, cut down to what a comparison with a thousand others needs.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

/// A count in 16 bits, or NaN. A slope below zero is noise, and becomes zero.
class ShortCount {
 public:
  static constexpr double precision = 1.0 / 512;  ///< relative

  ShortCount(double count = 0)
      : bits_(std::isnan(count) ? nan_bits : rounded(count > 0 ? std::min(count, 1e38) : 0)) {}
  [[nodiscard]] float get() const { return std::bit_cast<float>(std::uint32_t{bits_} << shift); }

 private:
  static constexpr int shift = 15;
  static constexpr std::uint16_t nan_bits = 0xFFFF;
  static std::uint16_t rounded(double count) {
    return (std::bit_cast<std::uint32_t>(static_cast<float>(count)) + (1U << (shift - 1))) >> shift;
  }
  std::uint16_t bits_;
};

struct NodeReading {
  ShortCount value;  ///< NaN unless it was counted throughout, and steady
  ShortCount spread;
};

struct NodeEvent {
  std::string name;
  std::vector<NodeReading> readings;  ///< per kernel; empty if it read exactly zero on all
  Status failure = Status::counted;   ///< the commonest other status, if it has any

  [[nodiscard]] NodeReading at(std::size_t row) const {
    return readings.empty() ? NodeReading{} : readings[row];
  }
};

struct NodeKernel {
  std::string name;
  std::size_t identity = 0;  ///< equal on two nodes if it did the same work there
  double resolution = 0;     ///< as in RecordedKernel
  bool steady = false;       ///< some event counted steadily on it, or all were steadily silent
  // These two are a table's: see match_run_lengths.
  std::vector<double> work;  ///< its expectations above zero
  double scale = 1;          ///< what its readings have been multiplied by
};

struct Node {
  std::string name;  ///< its host, or its file where that does not tell it from the rest of its group
  std::string file;
  Recording header;                  ///< without its kernels and events
  std::vector<NodeKernel> kernels;   ///< those that ran
  std::vector<std::string> failed;   ///< those that should have
  std::vector<NodeEvent> events;     ///< those that were read on some kernel, sorted by name
  std::vector<std::string> presets;  ///< the quantities that it was run for, by preset where there is one
  double floor = 0;                  ///< as event_floor gives
  std::shared_ptr<const Observations> piped;  ///< kept only of an input that cannot be read again

  /// All that its file holds.
  [[nodiscard]] Observations observations(const LoadOptions& options) const;
  /// Null if it has no readings of that event.
  [[nodiscard]] const NodeEvent* event(std::string_view event_name) const;
  /// Null unless it tried that event and could not count it.
  [[nodiscard]] const DroppedEvent* dropped(std::string_view event_name) const;
  /// Whether its source is free of noise, as a trace is.
  [[nodiscard]] bool exact() const;
  /// Whether its run said that other work disturbed the core.
  [[nodiscard]] bool disturbed() const;
};

/// The nodes that are compared. A `Node` outlives everything that points to it.
using NodeList = std::span<const Node* const>;

struct UnreadableInput {
  std::string file;
  std::string message;
};

/// The files among `inputs`, and the recordings and tables under its folders, each once.
std::vector<std::string> input_files(std::span<const std::string> inputs,
                                     std::vector<UnreadableInput>& unreadable);

/// One node for each file that can be read, in order. Throws InputError for a fault in `options`.
std::vector<Node> read_nodes(std::span<const std::string> files, const LoadOptions& options,
                             std::vector<UnreadableInput>& unreadable);

}  // namespace catkit
