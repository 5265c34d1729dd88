// The infiniband component: the port and hardware counters of /sys/class/infiniband.
#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/files/file_component.hpp"
#include "catkit/components/support/event_overlap.hpp"

namespace catkit {
namespace {

struct PortCounter {
  std::string_view name;
  int bits;  ///< on the devices where it is narrowest; it stops at all ones
  const char* meaning;
};
constexpr PortCounter port_counters[] = {
    {"port_xmit_data", 32, "Bytes sent"},
    {"port_rcv_data", 32, "Bytes received"},
    {"port_xmit_packets", 32, "Packets sent"},
    {"port_rcv_packets", 32, "Packets received"},
    {"port_xmit_wait", 32, "Ticks in which data waited and none was sent"},
    {"port_xmit_discards", 16, "Outgoing packets discarded because the port was down or congested"},
    {"port_rcv_errors", 16, "Packets received with an error"},
    {"port_rcv_remote_physical_errors", 16, "Packets received that were marked as bad"},
    {"port_rcv_switch_relay_errors", 16, "Packets received that could not be forwarded"},
    {"symbol_error", 16, "Minor errors on the physical lanes"},
    {"VL15_dropped", 16, "Management packets dropped for lack of buffers"},
    {"link_error_recovery", 8, "Recoveries from a link error"},
    {"link_downed", 8, "Failed recoveries, which took the link down"},
    {"port_xmit_constraint_errors", 8, "Packets that a partition rule kept from being sent"},
    {"port_rcv_constraint_errors", 8, "Packets received that a partition rule discarded"},
    {"local_link_integrity_errors", 4, "Times that physical errors passed their threshold"},
    {"excessive_buffer_overrun_errors", 4, "Runs of receive buffer overruns"},
};

/// Some drivers keep levels among their counters: resources in use, and the most that were.
bool is_level(std::string_view file) { return file.starts_with("active_") || file.starts_with("watermark_"); }

/// The name is the file's alone.
FileEvent infiniband_event(const std::filesystem::path& folder, const std::string& file,
                           std::string_view owner) {
  const bool standard = folder.filename() != "hw_counters";
  const bool wide = file.ends_with("_64");
  const auto stem = std::string_view(file).substr(0, file.size() - (wide ? 3 : 0));
  const auto* known =
      standard ? std::ranges::find(port_counters, stem, &PortCounter::name) : std::end(port_counters);
  const bool is_known = known != std::end(port_counters);
  FileEvent event{.info = {.name = plain_name(file),
                           .description = printable(fmt::format("{} on {}, by every process ({}/{})",
                                                                is_known ? known->meaning : "A count", owner,
                                                                folder.filename().string(), file)),
                           .unit = file.ends_with("_bytes") ? "bytes" : "",
                           .kind = !standard && is_level(file) ? EventKind::gauge : EventKind::counter},
                  .file = folder / file};
  // A wider counter is hardly ever caught at 2^32 - 1, so that is taken for the end of one of unknown width.
  if (event.info.kind == EventKind::counter) {
    const int bits = folder.filename() == "counters_ext" ? 64 : is_known ? known->bits : 32;
    event.stops_at = UINT64_MAX >> (64 - bits);
  }
  if (is_known && stem.ends_with("_data")) {
    // Under the file's name, programs multiply by four themselves.
    event.info.name.replace(event.info.name.find("data"), 4, "bytes");
    event.info.unit = "bytes";
    event.multiplier = 4;
    event.raw_unit = "4-byte words";
  }
  return event;
}

void add_port(const std::filesystem::path& folder, const std::string& device, const std::string& port,
              std::vector<FileEvent>& events) {
  std::set<std::string> taken;
  for (const std::string kind : {"counters", "counters_ext", "hw_counters"}) {
    // This file is a setting: the milliseconds for which the kernel caches the others.
    const auto lifespan = parse_unsigned(read_attribute(folder / kind / "lifespan").value_or("")).value_or(0);
    for (const auto& file : names_in(folder / kind)) {
      if (file == "lifespan") continue;
      auto event = infiniband_event(folder / kind, file,
                                    port.empty() ? device : fmt::format("{} port {}", device, port));
      event.info.name = fmt::format("{}{}:{}", plain_name(device), port.empty() ? "" : ":" + plain_name(port),
                                    unique_name(event.info.name, taken));
      if (event.info.kind == EventKind::counter)
        event.info.stepping.period = std::chrono::milliseconds(std::min<std::uint64_t>(lifespan, INT32_MAX));
      events.push_back(event);
      if (port.empty()) continue;
      // PAPI marks most wide counters with _ext, and its versions differ in which.
      for (const auto* mark : {"", "_ext"})
        events.push_back(second_name(unscaled(event), fmt::format("{}_{}{}:{}", device, port, mark, file)));
    }
  }
}

class InfinibandComponent final : public FileComponent, public Overlapping {
 public:
  InfinibandComponent() : FileComponent("infiniband", "/sys/class/infiniband has no device with counters") {}

  EventOverlap overlap_of(std::string_view name) override {
    if (name.ends_with("_64")) return {};
    return {{std::string(name) + "_64"}};
  }

 private:
  std::vector<FileEvent> scan() override {
    const auto top = system_root() / "sys/class/infiniband";
    std::vector<FileEvent> events;
    for (const auto& device : names_in(top)) {
      for (const auto& port : names_in(top / device / "ports"))
        add_port(top / device / "ports" / port, device, port, events);
      add_port(top / device, device, "", events);
    }
    return events;
  }
};

}  // namespace

Component& infiniband_component() { return lasting<InfinibandComponent>(); }

}  // namespace catkit
