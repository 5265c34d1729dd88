// Whether a CPU's hardware PMU really counts and, if it does not, which layer is in the way.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "catkit/base/cpu.hpp"
#include "catkit/components/component.hpp"

namespace catkit {

enum class PmuState : std::uint8_t {
  counts,
  absent,  ///< there is nothing to count with, so a stand-in is the best to be had
  denied,  ///< there is a PMU, but this process may not use it or others hold all of it
};

struct PmuProbe {
  PmuState state = PmuState::absent;
  std::string layer;  ///< hypervisor, kernel, permissions or counters; empty if it counts
  std::string reason;
  std::string remedy;
  Cpu cpu;
  std::string libpfm_name;  ///< empty if libpfm4 does not know this CPU
  std::string sysfs_name;   ///< empty if the kernel has no PMU for it
  std::string core_type;    ///< the sysfs name on a hybrid CPU, else empty
  std::string hypervisor;   ///< or emulator; empty on bare metal
};

/// Or the emulator's; empty on bare metal.
std::string hypervisor_name();
/// The same, by what the firmware of an Arm machine calls it. `root` holds sys/.
std::string hypervisor_in_firmware(const std::filesystem::path& root);

/// Counts a short loop on that CPU. The calling thread moves there for the moment, if it is allowed to.
PmuProbe probe_pmu(int cpu);

/// For a machine's first hardware event, Linux sets up buffers on every CPU, which can take 100 ms, and it
/// frees them with the last. So whatever opens many events in turn keeps this one, which is off and takes no
/// counter. Null if none opens.
std::shared_ptr<Counters> keep_pmu_open();

/// A hypervisor can offer a counter that its host is using, as for an NMI watchdog. Such a counter runs, by
/// the guest's times, and reads zero.
struct CounterProbe {
  std::string filler;      ///< an event that needs a general counter
  std::size_t usable = 0;  ///< how many copies of it count together
  std::size_t dead = 0;    ///< a group that has room for this many more copies reaches no dead counter
};

/// Each event's count over a little work; none if they do not fit together.
using GroupCounts = std::function<std::vector<double>(const std::vector<std::string>&)>;

/// Counts ever larger groups of copies of `filler`, with `first` and without. Any work must raise both
/// events.
CounterProbe probe_counters(const std::string& first, const std::string& filler, const GroupCounts& count);
/// The same on that CPU, now.
CounterProbe probe_counters(int cpu);

}  // namespace catkit
