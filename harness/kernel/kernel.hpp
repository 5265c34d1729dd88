// A kernel: a few lines of assembly whose true counts are known.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/harness/kernel/hierarchy.hpp"
#include "catkit/harness/presets/quantity.hpp"

namespace catkit {

/// Assembly text with its parameters filled in, and where its first line was written.
struct Code {
  std::string text;
  Location where;
};

/// What a kernel finds open when it starts.
enum class Channel {
  none,
  loopback,  ///< a UDP socket on 127.0.0.1
  local,     ///< a pair of Unix datagram sockets
  file,      ///< a temporary file of 64 KiB
};

struct Kernel {
  std::string name;
  std::string family;
  std::string arch;
  std::vector<std::string> features;  ///< flags of /proc/cpuinfo that it needs
  std::vector<std::string> edges;
  bool held_out = false;
  std::map<std::string, std::string> parameters;  ///< the value, or a record's name, of each parameter
  int float_bits = 64;                            ///< the precision in which registers and memory hold 1.0
  Code setup;
  std::vector<Code> passes;              ///< the body, once for each time that it is unrolled
  std::map<std::string, double> expect;  ///< per pass
  Location where;
  MemorySpec memory;
  TableSpec table;
  Channel channel = Channel::none;
  std::uint64_t warm_up = 0;  ///< passes to run before it is measured
  std::uint64_t least_passes =
      0;                   ///< in its shortest counted run, where a rare event needs more than time does
  bool all_cores = false;  ///< the other cores run copies of it meanwhile
  /// Shell patterns over Cpu::id, if what it declares holds on those CPUs only.
  std::vector<std::string> cpus;

  /// The iterations that hold at least so many passes.
  [[nodiscard]] std::uint64_t iterations_for(std::uint64_t count) const {
    return (count + passes.size() - 1) / passes.size();
  }
};

/// Numbers that describe the machine, which any formula in a kernel file may use.
using MachineValues = std::map<std::string, double>;

struct Expansion;

/// Expands every template in a kernel file. Files that share one limit pass `shared`. Throws InputError.
std::vector<Kernel> read_kernels(const std::filesystem::path& file, std::span<const Quantity> quantities,
                                 const MachineValues& machine, const Survey& survey = miniature_hierarchy,
                                 Expansion* shared = nullptr);

/// What one iteration of the harness's loop counts: every pass, and the loop's own instructions.
std::map<std::string, double> expect_per_iteration(const Kernel& kernel,
                                                   std::span<const Quantity> quantities);

}  // namespace catkit
