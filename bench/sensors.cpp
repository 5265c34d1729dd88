// Times a read of each file-backed component beside a bare pread of the same files. Exits 1 past 20% more.
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "catkit/base/file.hpp"
#include "catkit/bench/timing.hpp"
#include "catkit/components/files/file_component.hpp"
#include "catkit/engine.hpp"

namespace catkit::bench {
namespace {

namespace fs = std::filesystem;

/// The machine's own devices where it has them. Elsewhere their files are links to an attribute that the
/// kernel serves from memory: a real sysfs read, and a quicker one than any device's.
std::set<std::string> lay_out_machine(const ScratchFolder& root) {
  const auto link = [&](const fs::path& target, const fs::path& name) {
    fs::create_directories((root.path() / name).parent_path());
    fs::create_symlink(target, root.path() / name);
  };
  link("/proc", "proc");
  std::set<std::string> stand_ins;
  const auto add = [&](const char* component, const fs::path& folder, const std::vector<std::string>& files) {
    if (!names_in("/" / folder).empty()) {
      link("/" / folder, folder);
      return false;
    }
    for (const auto& file : files) link("/sys/class/net/lo/mtu", folder / file);
    return stand_ins.insert(component).second;
  };
  add("hwmon", "sys/class/hwmon",
      {"hwmon0/temp1_input", "hwmon0/temp2_input", "hwmon0/fan1_input", "hwmon0/in0_input"});
  const std::string port = "mlx5_0/ports/1/counters/port_";
  add("infiniband", "sys/class/infiniband",
      {port + "xmit_data", port + "rcv_data", port + "xmit_packets", port + "rcv_packets"});
  std::vector<std::string> meters(4);
  for (std::size_t i = 0; i < meters.size(); ++i) meters[i] = fmt::format("intel-rapl:{}/energy_uj", i);
  if (add("energy", "sys/class/powercap", meters)) {
    for (std::size_t i = 0; i < meters.size(); ++i) {
      root.write(fmt::format("sys/class/powercap/intel-rapl:{}/name", i), fmt::format("meter-{}", i));
      root.write(fmt::format("sys/class/powercap/intel-rapl:{}/max_energy_range_uj", i), "262143328850");
    }
  }
  return stand_ins;
}

/// The ratio for the component's first `count` events.
double compare(const std::string& component, std::size_t count, bool stand_in) {
  std::vector<std::string> names;
  std::set<fs::path> paths;
  {
    const CatalogLock lock;
    for (const auto& event : dynamic_cast<FileComponent&>(find_component(component).get()).known()) {
      if (!event.listed || !event.info.formula.empty() || names.size() == count) continue;
      if (stand_in && !fs::is_symlink(event.file)) continue;
      names.push_back(component + ":::" + event.info.name);
      paths.insert(component == "io" ? "/proc/thread-self/io" : event.file);
    }
  }
  EventSet set(names);
  std::vector<Descriptor> files;
  files.reserve(paths.size());
  for (const auto& path : paths) files.emplace_back(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> text{};
  const auto bare = [&] {
    for (const auto& file : files) {
      if (::pread(file.get(), text.data(), text.size(), 0) <= 0) throw Unavailable("a bare pread failed");
    }
  };
  set.start();
  std::vector<double> floors;
  std::vector<double> ratios;
  for (int round = 0; round < 301; ++round) {
    floors.push_back(nanoseconds_each(100, bare));
    ratios.push_back(nanoseconds_each(100, [&] { set.read(); }) / floors.back());
  }
  if (!std::ranges::all_of(set.stop(), &Value::has_number)) throw Unavailable("an event has no number");
  fmt::print("{:<11} {:>6} {:>5} {:>8.0f} ns {:>7.2f} x  {}\n", component, names.size(), files.size(),
             median(floors), median(ratios), stand_in ? "a sysfs attribute stands in" : "");
  return median(ratios);
}

}  // namespace
}  // namespace catkit::bench

int main() {
  using namespace catkit;
  using namespace catkit::bench;
  const ScratchFolder root;
  const auto stand_ins = lay_out_machine(root);
  ::setenv("CATKIT_SYSROOT", root.path().c_str(), 1);
  fmt::print("{:<11} {:>6} {:>5} {:>11} {:>9}\n", "component", "events", "files", "pread", "catkit");
  double worst = 0;
  for (const std::string component : {"io", "net", "energy", "hwmon", "infiniband"}) {
    try {
      for (const std::size_t count : {1, 16})
        worst = std::max(worst, compare(component, count, stand_ins.contains(component)));
    } catch (const Unavailable& error) {
      fmt::print("{:<11} not measured: {}\n", component, error.what());
    }
  }
  return worst <= 1.2 ? 0 : 1;
}
