// What a machine is made of, as its system says: sockets, cores, caches, NUMA nodes and GPUs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace catkit {

/// Linux's processor numbers, ascending.
using CpuList = std::vector<int>;

/// The cores of one type.
struct CoreGroup {
  std::string name;  ///< such as IntelCore or IntelAtom; empty if the system gives none
  int cores = 0;
  int max_mhz = 0;  ///< 0 if unknown
  CpuList cpus;
};

/// Caches that are all alike.
struct CacheGroup {
  int level = 0;
  std::string holds;       ///< data, instructions or both
  std::int64_t bytes = 0;  ///< of each
  int line_bytes = 0;      ///< 0 if unknown
  int ways = 0;            ///< 0 if unknown, -1 if fully associative
  int cores = 0;           ///< that share one
  int count = 0;
  CpuList cpus;               ///< of them all
  std::vector<CpuList> each;  ///< the processors of each one; recordings do not keep these

  /// L1d, L1i, L2 and so on.
  [[nodiscard]] std::string name() const;
};

struct NumaNode {
  int id = 0;
  std::int64_t bytes = 0;
  CpuList cpus;  ///< those that it is local to
};

struct GpuDevice {
  std::string vendor;  ///< NVIDIA, AMD or Intel
  std::string name;    ///< empty if the system has no list of PCI names
  std::string pci_id;  ///< vendor and device, as in 10de:2330
  std::string pci_address;
  std::vector<int> numa_nodes;  ///< the nearest
};

/// The whole machine, whatever part of it a process may use. Under a hypervisor it need not be true.
struct Topology {
  std::vector<CpuList> sockets;
  std::vector<CpuList> cores;
  std::vector<CoreGroup> core_types;  ///< the most efficient first
  std::vector<CacheGroup> caches;     ///< by level
  std::vector<NumaNode> numa_nodes;
  std::vector<GpuDevice> gpus;  ///< by PCI address

  [[nodiscard]] int cpu_count() const;
};

/// "0-7,16-23"
std::string cpu_list_text(std::span<const int> cpus);

struct TopologyLine {
  std::string part;
  std::string text;
};
/// For people. Sizes are rounded, so machines that are built alike get the same lines.
std::vector<TopologyLine> describe(const Topology& topology);

}  // namespace catkit
