// Quantities: the true counts that kernels declare, and the presets that mean them.
#pragma once

#include <array>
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

/// Misses that no kernel can avoid. Where they exceed the floor, they take its place.
struct Strays {
  double rate = 0;  ///< per access
  /// Quantities. A kernel's accesses are the largest of them and of its own count.
  std::vector<std::string> per;
};

/// The weights that a formula for a quantity is expected to have.
enum class Weights {
  any,    ///< simple fractions, the simpler the likelier
  lanes,  ///< the same, but every power of two is likely
  unit,   ///< only 1 and -1
};
inline constexpr std::array<std::string_view, 3> weights_names{"any", "lanes", "unit"};

/// What a quantity counts misses of, which says how long each must take.
enum class Miss {
  l1,  ///< a load's miss, as are the next three
  l2,
  l3,
  tlb,
  branch,
  untimed,  ///< a store's, a prefetch's or a fetch's, which the core need not wait for
};
inline constexpr std::array<std::string_view, 6> miss_names{"l1", "l2", "l3", "tlb", "branch", "untimed"};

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
  std::optional<Strays> strays;
  std::optional<Weights> weights;
  bool zero_unless_named = false;  ///< so that every kernel that does not name it is a control
  std::optional<Miss> miss;        ///< a derived quantity has that of its first term
  /// Parts of its meaning that no kernel can exercise, those of its terms included.
  std::vector<std::string> beyond_kernels;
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
