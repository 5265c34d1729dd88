// Telling when two names are one hardware event.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "catkit/harness/presets/catalogue.hpp"
#include "catkit/harness/presets/table.hpp"

namespace catkit {

/// A block of a table, under one of the PMU names that share it.
class PmuView {
 public:
  PmuView(const PmuPresets& block, std::string name, const EventCatalogue& catalogue);

  [[nodiscard]] const PmuPresets& block() const { return *block_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool listed() const { return entries_ != nullptr; }
  /// Null for an unchecked term.
  [[nodiscard]] const CatalogueEntry* entry(const std::string& term) const;
  /// The table's own encoding, or else the catalogue's, or else the name. Equal for two names of one event.
  [[nodiscard]] std::string identity(const std::string& term) const;
  /// The nonzero weights by identity, if the formula is a weighted sum.
  [[nodiscard]] std::optional<std::map<std::string, double>> weights(const Formula& formula) const;

  [[nodiscard]] Finding finding(Severity severity, const std::string& rule, const Preset& preset,
                                const std::string& message, const std::string& term = "") const {
    return {severity, rule, name_, preset.name, preset.where, message, term};
  }

 private:
  const PmuPresets* block_;
  std::string name_;
  const std::map<std::string, CatalogueEntry>* entries_ = nullptr;
};

/// One view for each PMU of the block. Its name counts as a mere label if aliases name the PMUs.
std::vector<PmuView> views_of(const PmuPresets& block, const EventCatalogue& catalogue);

}  // namespace catkit
