// The simple fractions that a formula may have as weights.
#pragma once

#include <optional>

namespace catkit {

/// How intricate a weight is: 1 for 1, 4 for 8 or 1/8, 6 for 3/2. Infinite if it is no simple fraction.
/// Powers of two are cheap, since hardware counts lanes, bytes and lines.
double height_of(double weight);

/// An intricate weight likely stands for several plain ones, or mends a counter that is off.
inline bool is_plain(double weight) { return height_of(weight) <= 16; }

/// The simple fraction that best accounts for `estimate`, which has the standard error `error`.
/// Nothing if none lies within `reach`, or if one does merely because fractions are dense.
std::optional<double> simple_fraction(double estimate, double error, double reach);

}  // namespace catkit
