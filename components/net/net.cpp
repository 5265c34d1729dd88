// The net component: each interface's line of /proc/net/dev.
#include <fmt/core.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/files/file_component.hpp"
#include "catkit/components/files/file_counters.hpp"
#include "catkit/components/support/viewpoint.hpp"

namespace catkit {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 16> net_columns{{
    {"rx:bytes", "Bytes received"},
    {"rx:packets", "Packets received"},
    {"rx:errors", "Bad packets received"},
    {"rx:dropped", "Packets received and dropped"},
    {"rx:fifo", "Overruns of the receive queue"},
    {"rx:frame", "Packets received with a wrong length, checksum or framing"},
    {"rx:compressed", "Compressed packets received"},
    {"rx:multicast", "Multicast packets received"},
    {"tx:bytes", "Bytes sent"},
    {"tx:packets", "Packets sent"},
    {"tx:errors", "Packets that failed to be sent"},
    {"tx:dropped", "Packets dropped before sending"},
    {"tx:fifo", "Underruns of the send queue"},
    {"tx:colls", "Collisions while sending"},
    {"tx:carrier", "Losses of carrier while sending"},
    {"tx:compressed", "Compressed packets sent"},
}};

/// The table of the network namespace that a task is in; 0 is this thread.
std::filesystem::path interface_table(int task) {
  const auto proc = system_root() / "proc";
  const auto own = proc / (task == 0 ? "thread-self" : std::to_string(task)) / "net/dev";
  // A copy of /proc may have only the one table.
  return is_present(own) || is_present(proc / "thread-self") ? own : proc / "net/dev";
}

std::vector<std::string> interface_names(const std::filesystem::path& file) {
  std::vector<std::string> names;
  const auto table = read_attribute(file).value_or("");
  for (const auto line : split(table, '\n')) {
    if (const auto colon = line.find(':'); colon != std::string_view::npos)
      names.emplace_back(trim(line.substr(0, colon)));
  }
  return names;
}

bool shares_our_network(int task) {
  std::error_code unknown;
  return task == 0 || std::filesystem::equivalent(fmt::format("/proc/{}/ns/net", task),
                                                  "/proc/thread-self/ns/net", unknown);
}

/// An interface that is deleted and made again between two samples keeps its line, and need not show smaller
/// numbers. It does get a new index.
class NetCounters final : public FileCounters {
 public:
  NetCounters(std::span<const FileEvent> events, int task) : FileCounters(events) {
    if (!first_file().is_the_kernels() || !shares_our_network(task)) return;
    socket_ = KeptDescriptor(Descriptor(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
    if (!socket_) check_descriptors("net");
    for (std::size_t i = 0; socket_ && i < events.size(); ++i) {
      if (events[i].row == "lo") continue;  // it cannot be deleted
      auto known = std::ranges::find(interfaces_, events[i].row, &Interface::name);
      if (known == interfaces_.end()) known = interfaces_.insert(known, {.name = events[i].row});
      known->events.push_back(i);
    }
  }

 private:
  struct Interface {
    std::string name;
    int index = 0;
    std::vector<std::size_t> events;
  };

  /// Asks by index first: asking for a name that is absent makes the kernel look for a module.
  bool is_the_same(Interface& interface) {
    ifreq request{};
    request.ifr_ifindex = interface.index;
    if (::ioctl(socket_.get(), SIOCGIFNAME, &request) == 0 && interface.name == request.ifr_name) return true;
    if (!socket_.verify() || first_file().text().find(interface.name) == std::string_view::npos) return false;
    request = {};
    interface.name.copy(request.ifr_name, IFNAMSIZ - 1);
    const int before = interface.index;
    if (::ioctl(socket_.get(), SIOCGIFINDEX, &request) == 0) interface.index = request.ifr_ifindex;
    return interface.index == before;
  }

  void fetch() override {
    read_files();
    for (auto& interface : interfaces_) {
      if (is_the_same(interface)) continue;
      for (const auto event : interface.events) lose(event, Status::unstable);
    }
  }

  KeptDescriptor socket_;
  std::vector<Interface> interfaces_;
};

class NetComponent final : public FileComponent {
 public:
  NetComponent() : FileComponent("net", "/proc/net/dev is absent or lists no interface") {}

  std::unique_ptr<Counters> open(std::span<const EventRequest> requests,
                                 const CountOptions& options) override {
    const int task = options.scope.task();
    auto events = resolve(requests);
    const auto table = interface_table(task);
    for (auto& event : events) event.file = table;
    return std::make_unique<NetCounters>(events, task);
  }

 private:
  std::vector<FileEvent> scan() override {
    const auto table = interface_table(Viewpoint::task());
    const auto interfaces = interface_names(table);
    std::set<std::string> taken(interfaces.begin(), interfaces.end());
    std::vector<FileEvent> events;
    for (const auto& interface : interfaces) {
      const auto plain =
          plain_name(interface) == interface ? interface : unique_name(plain_name(interface), taken);
      // PAPI's name is the kernel's, so that one is listed unless it would break an event list.
      const bool usable =
          interface.find_first_of(",{}") == std::string::npos && printable(interface) == interface;
      for (std::size_t column = 0; column < net_columns.size(); ++column) {
        const auto [name, meaning] = net_columns[column];
        events.push_back(
            {.info = {.name = fmt::format("{}:{}", usable ? interface : plain, name),
                      .description = fmt::format("{} on {}, by every process in the network namespace",
                                                 meaning, printable(interface)),
                      .unit = name.ends_with("bytes") ? "bytes" : ""},
             .file = table,
             .row = interface,
             .column = column});
        if (plain != interface)
          events.push_back(
              second_name(events.back(), fmt::format("{}:{}", usable ? plain : interface, name)));
      }
    }
    return events;
  }
};

}  // namespace

Component& net_component() { return lasting<NetComponent>(); }

}  // namespace catkit
