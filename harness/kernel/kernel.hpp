// A kernel: a few lines of assembly whose true counts are known.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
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

/// Code that another core runs on the kernel's memory, in turns with the kernel.
struct PartnerSpec {
  enum class Core {
    near,    ///< under the same last-level cache, and no other
    far,     ///< under another one, in the same NUMA node
    remote,  ///< under another one, in another node
  };

  Core core = Core::near;
  Code body;
  std::size_t passes = 0;  ///< the most that the kernel makes in one turn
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
  std::map<std::string, double> leeway;  ///< per pass: how far silicon may rightly differ from `expect`
  std::string part;  ///< of its quantities' meaning; any kernel of the same part can stand in for it
  Location where;
  MemorySpec memory;
  TableSpec table;
  Channel channel = Channel::none;
  std::uint64_t warm_up = 0;  ///< passes to run before it is measured
  /// By which its longest counted run exceeds the shortest, where a rare event needs more than time gives.
  std::uint64_t least_passes = 0;
  bool timed_only = false;  ///< it feeds a table of rates, and no fit
  std::optional<PartnerSpec> partner;
  bool all_cores = false;  ///< the other cores run copies of it meanwhile
  /// Shell patterns over Cpu::id, if what it declares holds on those CPUs only.
  std::vector<std::string> cpus;

  /// The most iterations that may follow the partner's work.
  [[nodiscard]] std::uint64_t turn() const { return partner ? partner->passes / passes.size() : UINT64_MAX; }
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
