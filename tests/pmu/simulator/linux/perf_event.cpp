#include "catkit/tests/pmu/simulator/linux/perf_event.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>

#include "catkit/tests/pmu/simulator/linux/counters.hpp"
#include "catkit/tests/pmu/simulator/linux/thread.hpp"

namespace catkit::simulator {
namespace {

long let_through(int argument) { return long{untrapped} << 32 | static_cast<std::uint32_t>(argument); }

template <typename... Arguments>
long real_call(long number, Arguments... arguments) {
  const long result = ::syscall(number, arguments...);
  return result == -1 ? -errno : result;
}

std::uint64_t real_id(int descriptor) {
  std::uint64_t id = 0;
  real_call(SYS_ioctl, let_through(descriptor), PERF_EVENT_IOC_ID, &id);
  return id;
}

/// The hardware event of a descriptor, or the first one in the group that a software event leads. Or -1.
int event_of(int descriptor) {
  if (const int slot = slot_of(descriptor); slot >= 0) return slot;
  const auto id = real_id(descriptor);
  const auto& events = machine().events;
  for (int slot = 0; id != 0 && slot < std::min(machine().slots_used, Machine::most_events); ++slot) {
    if (events[slot].software_id == id && events[slot].members[0] == Event::software_member) return slot;
  }
  return -1;
}

/// A read of a real group: its size, its times, and its counts.
std::vector<std::uint64_t> read_software(int descriptor) {
  std::vector<std::uint64_t> words(3 + Event().members.size());
  read_file(descriptor, words.data(), 8 * words.size());
  return words;
}

void switch_group(int slot, bool on) {
  auto& shared = machine();
  auto& group = shared.events[slot];
  const auto listed = std::span(shared.enabled_groups).first(shared.enabled_count);
  shared.enabled_count -= listed.end() - std::remove(listed.begin(), listed.end(), slot);
  if (on) shared.enabled_groups[shared.enabled_count++] = slot;
  group.enabled = on;
  group.failed = false;
  for (const int member : std::span(group.members).first(group.size)) {
    if (member != Event::software_member)
      shared.events[member].disturbance = this_thread().random() < shared.settings.disturbed_share ? 0.2 : 0;
  }
  ++shared.changes;
}

long open_software(perf_event_attr attr, int pid, int cpu, int leader, unsigned long flags) {
  auto* group = leader < 0 || event_of(leader) < 0 ? nullptr : &machine().events[event_of(leader)];
  if (group != nullptr) leader = group->software;
  if (group != nullptr && leader < 0) {
    attr.disabled = !group->enabled;
    attr.enable_on_exec = group->attr.enable_on_exec;
  }
  const auto opened =
      static_cast<int>(real_call(SYS_perf_event_open, &attr, let_through(pid), cpu, leader, flags));
  if (opened < 0) return opened;
  const int descriptor = trapped_descriptor(opened, (flags & PERF_FLAG_FD_CLOEXEC) != 0);
  ::close(opened);
  if (group == nullptr || descriptor < 0) return descriptor;
  if (group->software < 0) group->software = descriptor;
  group->members.at(group->size++) = Event::software_member;
  return descriptor;
}

/// Fills in the event's core type and encoding, or gives an errno.
int encode(const perf_event_attr& attr, Event& event) {
  constexpr std::array<const char*, PERF_COUNT_HW_MAX> generic_names{"cpu-cycles",
                                                                     "instructions",
                                                                     "cache-references",
                                                                     "cache-misses",
                                                                     "branch-instructions",
                                                                     "branch-misses",
                                                                     "bus-cycles",
                                                                     "stalled-cycles-frontend",
                                                                     "stalled-cycles-backend",
                                                                     "ref-cycles"};
  const auto& cores = model().cores;
  const bool generic = attr.type == PERF_TYPE_HARDWARE;
  const auto type = !generic ? attr.type : attr.config >> 32 != 0 ? attr.config >> 32 : cores[0].type;
  const auto core = std::ranges::find(cores, type, &Core::type);
  if (core == cores.end()) return ENOENT;
  event.core = core - cores.begin();
  event.encoding = {attr.config, attr.config1};
  if (!generic) return 0;
  const auto number = static_cast<std::uint32_t>(attr.config);
  if (number >= generic_names.size()) return EINVAL;
  if (!core->named_events.contains(generic_names[number])) return ENOENT;
  event.encoding = {core->named_events.at(generic_names[number])};
  return 0;
}

int check_permission(const Event& event) {
  const auto& settings = machine().settings;
  const bool whole_core = event.encoding.any_thread() && model().cores[event.core].format.contains("any");
  const int needed = event.tid == -1 || whole_core ? 0 : event.attr.exclude_kernel == 0 ? 1 : 2;
  return settings.paranoid > needed && !settings.privileged ? EACCES : 0;
}

/// As intel_pmu_hw_config and validate_group: on an empty PMU, and without the members that are disabled.
int validate(const Event& event, const Event* group) {
  const auto& core = model().cores[event.core];
  const auto* registers = core.registers_for(event.encoding);
  if (event.attr.sample_period != 0) return EOPNOTSUPP;
  if (event.cpu >= 0 && model().core_of(event.cpu) != event.core) return ENOENT;
  if (registers != nullptr && (event.encoding.extra & ~registers->valid_bits) != 0) return EINVAL;
  if (core.allowed_counters({event.encoding.code_and_mask()}) >> first_metric_counter != 0) {
    const bool led_by_slots = group != nullptr && group->members[0] != Event::software_member &&
                              group->encoding.code_and_mask() == core.named_events.at("slots");
    if (!led_by_slots || event.encoding.config != event.encoding.code_and_mask()) return EINVAL;
  }
  if (group == nullptr) return 0;
  if (group->core != event.core || group->tid != event.tid || group->cpu != event.cpu) return EINVAL;
  std::vector encodings{event.encoding};
  for (const int slot : std::span(group->members).first(group->size)) {
    if (slot != Event::software_member && (slot == group->first || machine().events[slot].enabled))
      encodings.insert(encodings.end() - 1, machine().events[slot].encoding);
  }
  return assign_counters(core, encodings) ? 0 : EINVAL;
}

/// Linux sets up its sampling buffers on every CPU for the first hardware event, and frees them with the
/// last.
void reserve_hardware() {
  const auto& settings = machine().settings;
  if (settings.watchdog || any_open(0, Machine::most_events)) return;
  log_line("first-open\n");
  ::usleep(1000 * settings.first_open_ms);
}

}  // namespace

long open_event(const perf_event_attr& attr, int pid, int cpu, int leader, unsigned long flags) {
  if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT ||
      attr.type == PERF_TYPE_BREAKPOINT)
    return open_software(attr, pid, cpu, leader, flags);
  auto& shared = machine();
  Event event{.id = ++shared.serial, .attr = attr, .tid = pid == 0 ? ::gettid() : pid, .cpu = cpu};
  if (pid > 0 && ::kill(pid, 0) != 0 && errno == ESRCH) return -ESRCH;
  if (const int error = encode(attr, event)) return -error;
  if (const int error = check_permission(event)) return -error;
  reserve_hardware();
  const int first = leader < 0 ? -1 : event_of(leader);
  if (const int error = validate(event, first < 0 ? nullptr : &shared.events[first])) return -error;

  int slot = 0;
  const int descriptor = open_slot(slot, (flags & PERF_FLAG_FD_CLOEXEC) != 0);
  if (descriptor < 0) return descriptor;
  event.first = first < 0 ? slot : first;
  event.turn = event.id;
  if (first < 0 && leader >= 0) {
    // The real Linux does not say whether a leader is on, or waits for exec. catkit's are off at this point.
    event.software = leader;
    event.software_id = real_id(leader);
    event.size = read_software(leader)[0];
    std::fill_n(event.members.begin(), event.size, Event::software_member);
    event.attr.disabled = 1;
    event.attr.enable_on_exec = pid > 0;
  }
  shared.events[slot] = event;
  switch_group(slot, first < 0 && event.attr.disabled == 0);
  shared.events[slot].enabled = event.attr.disabled == 0;
  auto& group = shared.events[event.first];
  group.members.at(group.size++) = slot;
  auto& page = shared.page(slot) = {};
  page.cap_user_rdpmc = 1;
  page.pmc_width = 48;
  return descriptor;
}

bool is_event(int descriptor) { return slot_of(descriptor) >= 0 || real_id(descriptor) != 0; }

long read_file(int descriptor, void* buffer, std::size_t size) {
  return real_call(SYS_read, let_through(descriptor), buffer, size);
}

long read_event(int descriptor, void* buffer, std::size_t size) {
  const int slot = event_of(descriptor);
  if (slot < 0) return read_file(descriptor, buffer, size);
  const auto& events = machine().events;
  const auto& group = events[events[slot].first];
  if (group.failed) return 0;
  const auto wants = [&](std::uint64_t part) { return (events[slot].attr.read_format & part) != 0; };
  std::vector<std::uint64_t> words{wants(PERF_FORMAT_GROUP) ? group.size : std::llround(events[slot].count)};
  if (wants(PERF_FORMAT_TOTAL_TIME_ENABLED)) words.push_back(static_cast<std::uint64_t>(group.enabled_ns));
  if (wants(PERF_FORMAT_TOTAL_TIME_RUNNING)) words.push_back(static_cast<std::uint64_t>(group.running_ns));
  if (wants(PERF_FORMAT_ID) && !wants(PERF_FORMAT_GROUP)) words.push_back(events[slot].id);
  const auto software = group.software < 0 ? std::vector<std::uint64_t>{} : read_software(group.software);
  std::size_t next_software = 3;
  for (const int member : std::span(group.members).first(wants(PERF_FORMAT_GROUP) ? group.size : 0)) {
    const bool real = member == Event::software_member;
    words.push_back(real ? software[next_software++] : std::llround(events[member].count));
    if (wants(PERF_FORMAT_ID)) words.push_back(real ? 0 : events[member].id);
  }
  if (size < 8 * words.size()) return -ENOSPC;
  std::memcpy(buffer, words.data(), 8 * words.size());
  return 8 * std::ssize(words);
}

long control_event(int descriptor, unsigned long request, unsigned long argument) {
  const bool switches = request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE;
  const int slot = switches || request == PERF_EVENT_IOC_RESET ? event_of(descriptor) : slot_of(descriptor);
  if (slot < 0) return real_call(SYS_ioctl, let_through(descriptor), request, argument);
  auto& events = machine().events;
  auto& event = events[slot];
  if (request == PERF_EVENT_IOC_ID) {
    std::memcpy(reinterpret_cast<void*>(argument), &event.id, sizeof event.id);
    return 0;
  }
  if (!switches && request != PERF_EVENT_IOC_RESET) return -ENOTTY;
  if (event.software >= 0) real_call(SYS_ioctl, let_through(event.software), request, argument);
  const auto& group = events[event.first];
  for (const int member : std::span(group.members).first(group.size)) {
    if (member == Event::software_member || (member != slot && (argument & PERF_IOC_FLAG_GROUP) == 0))
      continue;
    if (!switches) events[member].count = 0;
    if (switches) events[member].enabled = request == PERF_EVENT_IOC_ENABLE;
  }
  switch_group(event.first, group.enabled);
  return 0;
}

long map_event(long address, long size, long protection, long flags, int descriptor, long offset) {
  const int slot = slot_of(descriptor);
  if (slot >= 0 &&
      (size > 4096 || (machine().events[slot].attr.inherit != 0 && machine().events[slot].cpu < 0)))
    return -EINVAL;
  return real_call(SYS_mmap, address, size, protection, flags, let_through(descriptor),
                   slot < 0 ? offset : 4096L * slot);
}

void enable_on_exec() {
  auto& events = machine().events;
  for (int slot = 0; slot < std::min(machine().slots_used, Machine::most_events); ++slot) {
    if (events[slot].tid != ::gettid() || events[slot].attr.enable_on_exec == 0) continue;
    events[slot].attr.enable_on_exec = 0;
    switch_group(slot, true);
  }
}

}  // namespace catkit::simulator
