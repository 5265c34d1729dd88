// The sysdetect component: the numbers in the machine's topology, as gauges.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"
#include "catkit/components/sysdetect/host_topology.hpp"

namespace catkit {
namespace {

struct TopologyFact {
  EventInfo event;
  std::optional<std::int64_t> number;  ///< none if it differs from CPU to CPU
  bool listed = true;
};

class TopologyFacts {
 public:
  explicit TopologyFacts(const Topology& topology) {
    add("sockets", "Processor packages", "", std::ssize(topology.sockets));
    add("cores", "Cores, on all sockets", "", std::ssize(topology.cores));
    add("cpus", "Hardware threads that are online", "", topology.cpu_count());
    add("core_types", "Types of core", "", std::ssize(topology.core_types));
    for (int number = 0; const auto& type : topology.core_types) {
      add(fmt::format("cores:type={}", number++), "Cores of the type on CPUs " + cpu_list_text(type.cpus), "",
          type.cores, topology.core_types.size() > 1);
    }
    add_caches(topology);
    add("numa_nodes", "NUMA nodes", "", std::ssize(topology.numa_nodes));
    std::int64_t memory = 0;
    for (const auto& node : topology.numa_nodes) memory += node.bytes;
    add("memory_bytes", "Memory, on all NUMA nodes", "B", memory);
    for (const auto& node : topology.numa_nodes) {
      add(fmt::format("memory_bytes:node={}", node.id), "Memory of one NUMA node", "B", node.bytes,
          topology.numa_nodes.size() > 1);
    }
    add("gpus", "GPUs on the PCI bus", "", std::ssize(topology.gpus));
  }

  [[nodiscard]] const std::vector<TopologyFact>& all() const { return facts_; }
  [[nodiscard]] const TopologyFact* find(std::string_view name) const {
    return find_ignoring_case(
        facts_, name, [](auto& fact) -> auto& { return fact.event.name; });
  }

 private:
  void add(const std::string& name, const std::string& description, const char* unit,
           std::optional<std::int64_t> number, bool listed = true) {
    facts_.push_back({{.name = name, .description = description, .unit = unit, .kind = EventKind::gauge},
                      number,
                      listed && number});
  }

  void add_caches(const Topology& topology) {
    std::map<std::string, std::map<int, std::int64_t>> sizes;
    std::map<int, std::int64_t> lines;
    for (const auto& cache : topology.caches) {
      for (const int cpu : cache.cpus) {
        sizes[cache.name()][cpu] = cache.bytes;
        if (cache.holds != "instructions" && cache.line_bytes != 0) lines.emplace(cpu, cache.line_bytes);
      }
    }
    for (const auto& [cache, bytes] : sizes)
      add_size(lower(cache) + "_bytes", fmt::format("Size of one {} cache", cache), bytes, topology);
    if (!lines.empty()) add_size("line_bytes", "Size of a line of the first data cache", lines, topology);
  }

  /// A size that all CPUs share is listed once, and any other for the first CPU that has it.
  void add_size(const std::string& name, const std::string& description,
                const std::map<int, std::int64_t>& by_cpu, const Topology& topology) {
    std::map<std::int64_t, CpuList> cpus_with;
    for (const auto& [cpu, bytes] : by_cpu) cpus_with[bytes].push_back(cpu);
    const bool uniform = cpus_with.size() == 1 && std::ssize(by_cpu) == topology.cpu_count();
    add(name, description, "B", uniform ? std::optional(cpus_with.begin()->first) : std::nullopt);
    for (const auto& [bytes, cpus] : cpus_with) {
      const auto text = description + " on CPUs " + cpu_list_text(cpus);
      for (const int cpu : cpus)
        add(fmt::format("{}:cpu={}", name, cpu), text, "B", bytes, !uniform && cpu == cpus.front());
    }
  }

  std::vector<TopologyFact> facts_;
};

class ConstantGauges final : public Counters {
 public:
  explicit ConstantGauges(std::vector<Value> levels) : levels_(std::move(levels)) {}

  void start() override {}
  void read(std::span<Value> values) override { std::ranges::copy(levels_, values.begin()); }
  void zero() override {}

 private:
  std::vector<Value> levels_;
};

class SysdetectComponent final : public Component {
 public:
  std::optional<Refused> absence() override {
    try {
      if (!facts_) facts_ = std::make_unique<TopologyFacts>(host_topology());
      return std::nullopt;
    } catch (const Unavailable& error) {
      return Refused(Status::unsupported, {}, error.what());
    }
  }

  std::vector<EventInfo> events() override {
    std::vector<EventInfo> events;
    if (absence()) return events;
    for (const auto& fact : facts_->all()) {
      if (fact.listed) events.push_back(fact.event);
    }
    return events;
  }

  std::optional<EventInfo> find(std::string_view name) override {
    const auto* fact = absence() ? nullptr : facts_->find(name);
    return fact != nullptr ? std::optional(fact->event) : std::nullopt;
  }

  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions&) override {
    return std::make_unique<ConstantGauges>(transformed(events, [&](const EventRequest& event) {
      const auto number = facts_->find(event.name)->number;
      if (!number) {
        const auto name = "sysdetect:::" + event.name;
        throw Refused(Status::unsupported, {name},
                      fmt::format("{0} differs from CPU to CPU here; name one, as in {0}:cpu=N", name));
      }
      return Value::of_integer(*number, EventKind::gauge);
    }));
  }

  bool is_per_thread(std::string_view) override { return true; }  // no thread changes them

 private:
  std::unique_ptr<TopologyFacts> facts_;
};

}  // namespace

Component& sysdetect_component() { return lasting<SysdetectComponent>(); }

}  // namespace catkit
