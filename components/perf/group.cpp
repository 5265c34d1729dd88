#include "catkit/components/perf/group.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cstring>

#include "catkit/base/text.hpp"
#include "catkit/components/perf/permission.hpp"

namespace catkit {
namespace {

Descriptor open_event(perf_event_attr attr, Place place, int leader) {
  Descriptor event(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attr, place.pid, place.cpu, leader, PERF_FLAG_FD_CLOEXEC)));
  if (event || errno != EINVAL || attr.remove_on_exec == 0) return event;
  attr.remove_on_exec = 0;  // it came with Linux 5.13
  return open_event(attr, place, leader);
}

std::string why_unsupported(const GroupMember& member, int error) {
  const auto& event = member.event;
  if (error == ENOSYS) return "this kernel or emulator has no perf_event_open";
  if (event.core && event.pmu == nullptr) return "the kernel has no hardware PMU; cat-doctor says why";
  if (event.type == PERF_TYPE_BREAKPOINT)
    return "the CPU cannot watch that address, length and access (the address must be a multiple of the "
           "length)";
  if (member.threshold != 0 && (error == EOPNOTSUPP || error == EINVAL))
    return "it cannot signal an overflow";
  return fmt::format("the kernel does not count it here ({})", std::strerror(error));
}

/// `members` ends with the one that failed to open.
[[noreturn]] void refuse_open(int error, std::span<const GroupMember> members, const Scope& scope,
                              Place place) {
  const auto& member = members.back();
  const auto& name = member.event.info.name;
  const auto attr = attributes_of(member, scope, true, false);
  check_descriptors(error, name);
  if (error == ENOMEM) throw std::bad_alloc();
  if (error == ESRCH) throw TaskGone(fmt::format("there is no process or thread {}", place.pid));
  if (error == EACCES || error == EPERM) {
    const auto denial = explain_denial(attr.exclude_kernel == 0, place.pid, counts_any_thread(member.event));
    throw Refused(Status::denied, {name}, fmt::format("{}: {}; {}", name, denial.cause, denial.remedy));
  }
  if (error == EBUSY) throw Refused(Status::not_scheduled, {name}, name + ": another program holds the PMU");
  const bool no_slot = error == ENOSPC;
  const bool alone = members.size() == 1 || (is_topdown_metric(member.event) && members.size() == 2);
  if (!no_slot && (alone || (!is_topdown_metric(member.event) && !open_event(attr, place, -1))))
    throw Refused(Status::unsupported, {name}, name + ": " + why_unsupported(member, error));

  std::vector<std::string> names;
  for (const auto& other : members) {
    if (other.event.core == member.event.core && (!no_slot || other.event.type == member.event.type))
      names.push_back(other.event.info.name);
  }
  const auto message =
      no_slot ? fmt::format("{}: no breakpoint register is free for the last of these", join(names))
              : fmt::format("{} do not fit on the counters together; drop one, or multiplex", join(names));
  throw Refused(Status::not_scheduled, names, message);
}

}  // namespace

perf_event_attr attributes_of(const GroupMember& member, const Scope& scope, bool leader, bool user_reads) {
  const auto& event = member.event;
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = event.type;
  attr.config = event.config[0];
  attr.config1 = event.config[1];
  attr.config2 = event.config[2];
  attr.bp_type = event.breakpoint_type;
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.sample_period = member.threshold;
  // A child's copy of the descriptor would keep the event signalling after an exec, when no handler is left.
  attr.remove_on_exec = member.threshold != 0;
  // The kernel's check that a group fits skips disabled members, so only the leader is one.
  attr.disabled = leader;

  if (scope.follows_tasks() && !event.is_uncore()) {
    attr.inherit = scope.inherit || scope.target == Target::process;
    attr.inherit_thread = !scope.inherit && scope.target == Target::process;
    attr.enable_on_exec = leader && scope.from_exec;
  }
  if (event.has_modes()) {
    const auto mode = event.mode.value_or(scope.mode);
    attr.exclude_user = mode == Mode::kernel;
    attr.exclude_kernel = mode == Mode::user;
    attr.exclude_hv = mode != Mode::both;
    attr.exclude_guest = event.core;
  }
  if (user_reads && event.pmu != nullptr) {
    if (const auto asks = event.pmu->format.find("rdpmc");
        asks != event.pmu->format.end() && asks->second.word == 1)
      attr.config1 |= asks->second.mask;
  }
  return attr;
}

PerfGroup::PerfGroup(std::span<const GroupMember> members, const Scope& scope, Place place, bool user_reads)
    : words_(2 * (header_words + members.size())),
      last_(words_.data()),
      zero_(words_.data() + header_words + members.size()) {
  followers_.resize(members.size() - 1);
  for (std::size_t i = 0; i < members.size(); ++i) {
    auto opened = open_event(attributes_of(members[i], scope, i == 0, user_reads), place, leader_.get());
    if (!opened) refuse_open(errno, members.first(i + 1), scope, place);
    descriptor(i) = KeptDescriptor(std::move(opened), id_of_event);
  }
}

bool PerfGroup::schedules() {
  enable();
  disable();
  const bool ran = fetch() && (last_[2] != zero_[2] || last_[1] == zero_[1]);
  zero();
  return ran;
}

void PerfGroup::read_accounted(Value* out) { finish_read(read_group(), out); }

void PerfGroup::finish_read(long result, Value* out) {
  if (settle(result)) return values(out, size());
  std::fill_n(out, size(), Value::missing(failure_));
}

bool PerfGroup::fetch_again(long result) {
  // If the read was not verified and the number has become a file of the program's, it is undone.
  if (const int number = leader_.get(); !leader_.verify()) {
    if (result > 0) ::lseek(number, -result, SEEK_CUR);
    result = -EBADF;
  }
  // While a child is being given its copy of the group, or losing it, the kernel refuses to add it up.
  for (int attempt = 0; attempt < 10'000 && (result == -ECHILD || result == -EINTR); ++attempt) {
    if (attempt < 100) {
      ::sched_yield();
    } else {
      ::usleep(100);
    }
    result = read_group();
  }
  failure_ = result == 0 ? Status::not_scheduled : Status::unreadable;
  return result == bytes_of(size());
}

}  // namespace catkit
