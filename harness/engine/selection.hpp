// Names, resolved to the native events that they need and the arithmetic that gives their values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catkit/harness/engine/names.hpp"

namespace catkit {

class Selection {
 public:
  Selection() = default;
  /// Throws as describe_event does. Formulas share native events; a name given twice is counted twice.
  explicit Selection(std::span<const std::string> names);

  /// One per name.
  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  [[nodiscard]] const std::vector<Event>& natives() const { return natives_; }
  /// The native event that an event simply is, unless its value must be evaluated.
  [[nodiscard]] std::optional<std::size_t> native_of(std::size_t event) const;
  [[nodiscard]] bool needs(std::size_t event, std::string_view native) const {
    return uses(sources_.at(event), native);
  }

  /// The events' values from the natives'. A formula has its worst input's status. Allocates nothing.
  void evaluate(std::span<const Value> natives, std::span<Value> values);
  std::vector<Value> evaluate(std::span<const Value> natives);

 private:
  struct Source {
    bool derived = false;
    std::size_t index = 0;
  };
  struct Derivation {
    Formula formula;
    std::vector<Source> inputs;
    std::vector<std::int64_t> weights;  ///< set if it is a sum with whole weights, which stays exact
    bool across_core_types = false;
    std::optional<EventKind> across;  ///< in place of a formula, a statistic across the inputs
  };

  [[nodiscard]] bool uses(Source source, std::string_view native) const;
  Source add(const Event& event, int depth);
  Source add_formula(const Formula& formula, bool across_core_types, int depth);
  [[nodiscard]] const Value& value_of(Source source, std::span<const Value> natives) const {
    return source.derived ? derived_[source.index] : natives[source.index];
  }
  [[nodiscard]] bool extrapolates(Source source, std::span<const Value> natives) const;
  Value derive(const Derivation& derivation, std::span<const Value> natives);
  [[nodiscard]] Value add_core_types(const Derivation& derivation, std::span<const Value> natives) const;

  std::vector<Event> events_;
  std::vector<Source> sources_;
  std::vector<Event> natives_;
  std::vector<Derivation> derivations_;  ///< each after those that it uses
  std::vector<Value> derived_;
  std::vector<Value> judged_;                ///< as large as natives_ if any moves in steps, or else empty
  std::vector<ResolvedPreset> presets_met_;  ///< while one name is being resolved
  std::vector<double> operands_;
};

}  // namespace catkit
