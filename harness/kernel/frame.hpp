// The code around a kernel: the state in which a run starts, the loop, and the way back.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "catkit/harness/kernel/kernel.hpp"

namespace catkit {

/// The argument of an assembled kernel. The frame's code reads the fields by their offsets.
struct Call {
  std::uint64_t iterations = 1;  ///< 0 runs the kernel's partner instead
  void* memory = nullptr;        ///< arrives in rdi, or x0
  std::uint64_t carry = 0;  ///< arrives in r14, or x27, and is stored back, so a run resumes the last one
  std::uint64_t one = 0;    ///< 1.0 in each lane of 64 bits
  std::uint64_t flags = 0;  ///< x86: RFLAGS at the start of the loop, through which the tracer steps in
  void* table = nullptr;    ///< arrives in rsi, or x1
  /// A channel's descriptors arrive in r12 and r13, or x25 and x26.
  std::int64_t writing = -1;
  std::int64_t reading = -1;
};

/// A section starts with the offsets of its loop's first instruction and of the one after its last.
struct SectionHeader {
  std::uint32_t loop_start;
  std::uint32_t loop_end;
};

/// 1.0 in each lane of the given precision.
std::uint64_t ones_pattern(int float_bits);

/// The kernel as a function of one Call, which follows the header in a section called `section`.
/// `cpu_flags` decide which registers exist and must be set.
std::string framed_source(const Kernel& kernel, const std::string& section,
                          std::span<const std::string> cpu_flags);

}  // namespace catkit
