// What one iteration of a kernel does on a simulated core, and what each event counts for it.
#pragma once

#include <map>
#include <vector>

#include "catkit/tests/pmu/simulator/core/trace.hpp"

namespace catkit::simulator {

class Profile {
 public:
  struct Rate {
    double count = 0;  ///< per iteration
    Noise noise;
  };

  /// Runs the trace through an out-of-order pipeline. It must not be empty.
  Profile(const Trace& trace, const Core& core);

  /// From what bytes() gave, perhaps in another process.
  Profile(std::string_view bytes, const Core& core);
  [[nodiscard]] std::string_view bytes() const;

  [[nodiscard]] double nanoseconds() const { return cycles_ / gigahertz; }
  const Rate& rate(Encoding encoding);

 private:
  static constexpr double gigahertz = 2.5;

  /// Instructions or cycles that have the same signals.
  struct Kind {
    Signals signals;
    bool wrong_path;
    double per_iteration;
  };
  void add(const Signals& signals, bool wrong_path, double per_iteration);

  const Core* core_;
  std::vector<Kind> kinds_;
  double cycles_ = 0;
  std::map<Encoding, Rate> rates_;
};

}  // namespace catkit::simulator
