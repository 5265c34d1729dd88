// Running another program to its end, with no shell in between.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace catkit {

struct ProgramResult {
  int status = 0;  ///< its exit status, or 128 plus the signal that ended it
  std::string out;
  std::string err;
};

struct ProgramLimits {
  std::size_t cpu_seconds = 0;
  std::size_t memory_bytes = 0;
  std::size_t file_bytes = 0;  ///< of each file that it writes, and of each output stream
};

/// The arguments as exec takes them, with a null pointer last.
std::vector<char*> argv_of(const std::vector<std::string>& arguments);

/// Looks `arguments[0]` up in PATH. Throws Unavailable if it cannot be started.
ProgramResult run_program(const std::vector<std::string>& arguments,
                          const std::optional<ProgramLimits>& limits = {});

}  // namespace catkit
