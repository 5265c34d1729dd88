// Quantities: the true counts that kernels declare, and the presets that mean them.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/harness/presets/formula.hpp"

namespace catkit {

/// A reading agrees with its expectation to within `relative` times that expectation, plus the floor.
struct Tolerance {
  double relative = 0.01;
  double floor = 50;  ///< in counts of a whole run; a row's resolution scales it to a slope
};

struct Quantity {
  std::string name;
  std::string preset;  ///< empty if no preset means this quantity
  std::string description;
  Tolerance tolerance;
  /// Kernels with one of these edge tags decide no verdict; a formula that misses them gets a caveat.
  std::vector<std::string> edges;
  /// The generic perf event for it ("instructions"), which breaks ties between native events.
  std::string generic;
  /// Gives it from other quantities, so that kernels need not declare it.
  std::optional<Formula> derived;
  /// A folder of shipped kernels that together span the meaning. Empty if any varied kernels do.
  std::string tested_by;
  /// What the harness's loop, a decrement and a taken conditional branch, adds to it in each iteration.
  double loop = 0;
};

/// The first of a kernel's edge tags that is an edge of the quantity; null for a core kernel.
const std::string* edge_of(const std::vector<std::string>& tags, const Quantity& quantity);

/// Adds the quantities in a file or folder. A derived quantity must follow those that it uses.
void read_quantities(const std::filesystem::path& path, std::vector<Quantity>& quantities);

/// The quantities in suites/quantities.
const std::vector<Quantity>& shipped_quantities();

/// Looks a quantity up by its own name or its preset's, in any letter case. Null if there is none.
const Quantity* find_quantity(std::span<const Quantity> quantities, std::string_view name);
/// The same, but throws InputError with the nearest valid name.
const Quantity& named_quantity(std::span<const Quantity> quantities, std::string_view name,
                               const Location& where);

/// Adds to `counts` each derived quantity that it lacks and whose parts it has.
void derive_quantities(std::span<const Quantity> quantities, std::map<std::string, double>& counts);

}  // namespace catkit
