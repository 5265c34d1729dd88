#include "catkit/base/topology.hpp"

#include <fmt/core.h>

#include "catkit/base/wording.hpp"

namespace catkit {
namespace {

std::string size_text(std::int64_t bytes) {
  const auto kibibytes = static_cast<double>(bytes) / 1024;
  if (kibibytes < 1024) return fmt::format("{:.4g} KiB", kibibytes);
  if (kibibytes < 2048 * 1024) return fmt::format("{:.4g} MiB", kibibytes / 1024);
  return fmt::format("{:.0f} GiB", kibibytes / 1024 / 1024);
}

std::string cache_text(const CacheGroup& cache, int all_cpus) {
  auto text = fmt::format("{} x {}", cache.count, size_text(cache.bytes));
  if (cache.ways != 0) text += cache.ways < 0 ? ", fully associative" : fmt::format(", {}-way", cache.ways);
  if (cache.line_bytes != 0) text += fmt::format(", {}-byte lines", cache.line_bytes);
  if (cache.cores > 1) text += fmt::format(", each shared by {} cores", cache.cores);
  if (std::ssize(cache.cpus) != all_cpus) text += ", on CPUs " + cpu_list_text(cache.cpus);
  return text;
}

}  // namespace

std::string CacheGroup::name() const {
  return fmt::format("L{}{}", level, holds == "both" ? "" : holds.substr(0, 1));
}

int Topology::cpu_count() const {
  std::size_t count = 0;
  for (const auto& core : cores) count += core.size();
  return static_cast<int>(count);
}

std::string cpu_list_text(std::span<const int> cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == std::int64_t{cpus[last]} + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", cpus[first]);
    if (last > first) text += fmt::format("-{}", cpus[last]);
  }
  return text;
}

std::vector<TopologyLine> describe(const Topology& topology) {
  const int cpus = topology.cpu_count();
  std::vector<TopologyLine> lines{
      {"Processors", fmt::format("{}, {}, {}", count_of(topology.sockets.size(), "socket"),
                                 count_of(topology.cores.size(), "core"), count_of(cpus, "CPU"))}};
  for (int number = 0; const auto& type : topology.core_types) {
    auto text = type.name.empty() ? "" : type.name + ", ";
    text += count_of(type.cores, "core");
    if (type.max_mhz != 0) text += fmt::format(", up to {} MHz", type.max_mhz);
    lines.push_back({fmt::format("Core type {}", number++), text + ", on CPUs " + cpu_list_text(type.cpus)});
  }
  for (const auto& cache : topology.caches) lines.push_back({cache.name(), cache_text(cache, cpus)});
  for (const auto& node : topology.numa_nodes) {
    const auto near = node.cpus.empty() ? "" : ", near CPUs " + cpu_list_text(node.cpus);
    lines.push_back({fmt::format("NUMA node {}", node.id), size_text(node.bytes) + near});
  }
  for (const auto& gpu : topology.gpus) {
    auto text = fmt::format("{} {}{}[{}] at {}", gpu.vendor, gpu.name, gpu.name.empty() ? "" : " ",
                            gpu.pci_id, gpu.pci_address);
    if (topology.numa_nodes.size() > 1) text += ", near NUMA node " + cpu_list_text(gpu.numa_nodes);
    lines.push_back({"GPU", text});
  }
  return lines;
}

}  // namespace catkit
