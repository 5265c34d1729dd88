// The limits on what kernel templates may expand to. The files of one run share them.
#pragma once

#include <fmt/core.h>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"

namespace catkit {

/// Memory, and work in steps: one for each name looked up or value bound, and for each 64 bytes copied.
struct Expansion {
  std::size_t bytes = 0;
  std::size_t steps = 0;

  static constexpr std::size_t most_bytes = 256 * mebibyte;
  static constexpr std::size_t most_steps = 20'000'000;

  /// Throws InputError past a limit.
  void check(const Location& where) const {
    if (bytes > most_bytes)
      throw InputError(
          where, fmt::format("the kernels expand to more than the limit of {} MiB", most_bytes / mebibyte));
    if (steps > most_steps)
      throw InputError(where,
                       fmt::format("the kernels take more than the limit of {} substitutions", most_steps));
  }
};

}  // namespace catkit
