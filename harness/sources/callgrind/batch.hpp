// The memory that cat-run shares with the program that it runs under callgrind.
#pragma once

#include <array>
#include <cstdint>

#include "catkit/harness/kernel/frame.hpp"

namespace catkit {

/// Chains hold addresses, so the batch is built for this one: above valgrind's own memory, below any stack.
inline constexpr std::uint64_t batch_address = std::uint64_t{1} << 38;

struct BatchEntry {
  std::uint64_t function = 0;
  Call call;
  std::uint64_t bytes_to_read = 0;  ///< of its memory, before the warm-up
  std::uint64_t warm_iterations = 0;
  std::array<std::uint64_t, 3> lengths{};  ///< each ends in a dump
};

/// At the start of the memory. The kernels' code and data follow.
struct Batch {
  std::uint64_t count = 0;
  unsigned seconds_each = 0;
  std::array<BatchEntry, 48> entries;
};

}  // namespace catkit
