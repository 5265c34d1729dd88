#include "catkit/tools/cat-stat/family.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "catkit/base/text.hpp"
#include "catkit/components/files/system_file.hpp"
#include "catkit/components/io/processes.hpp"
#include "catkit/components/sde/handover.hpp"

namespace catkit {
namespace {

void add_io(IoTotals& totals, std::string_view text, int sign = 1) {
  for (const auto line : split(text, '\n')) {
    const auto colon = line.find(": ");
    if (colon == std::string_view::npos) continue;
    totals[std::string(line.substr(0, colon))] +=
        sign * static_cast<std::int64_t>(parse_unsigned(line.substr(colon + 2)).value_or(0));
  }
}

/// Only root may read the I/O of a process that has ended. But waiting for it adds that to the parent's.
void add_io_gained_by(const auto& wait, IoTotals& totals) {
  SystemFile own("/proc/self/io");
  const ReadAccount account(ReadAccount::whole_process);
  const ReadTurn turn(account);  // holds off the poller's reads
  own.read(&turn);
  add_io(totals, own.text(), -1);
  totals["rchar"] -= std::ssize(own.text());
  totals["syscr"] -= 1;
  wait();
  own.read(&turn);
  add_io(totals, own.text());
}

bool ignores_children(int pid) { return process_stat(pid).value_or(ProcessStat{}).ignores_children; }

}  // namespace

Family::Family(const Scope& scope, bool counts_io, std::vector<int> strangers)
    : scope_(scope),
      counts_io_(counts_io),
      strangers_(std::move(strangers)),
      records_(scope, counts_io),
      running_{scope.id} {
  if (adopts()) ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void Family::note(const TaskRecord& record) {
  using enum TaskRecord::Kind;
  if (record.kind == exec) in_exec_.insert(record.pid);
  if (record.kind == code_mapped) in_exec_.erase(record.pid);
  if (record.kind == exec || record.kind == exit) in_catkit_.erase(record.pid);
  if (record.maps_catkit && in_catkit_.insert(record.pid).second) ++catkit_loads_;
  if (record.kind == fork) running_.insert(record.pid);
  if (record.kind == exit) {
    // Detaching looks like an exit, between an exec and the mapping of its program.
    detached_ = in_exec_.erase(record.pid) > 0 || detached_;
    running_.erase(record.pid);
  }
  const bool has_parent = (record.kind == fork || record.kind == exit) && record.pid != scope_.id;
  // The parent is looked at both times, since it may be gone by the second.
  if (counts_io_ && has_parent &&
      ((!adopts() && !running_.contains(record.parent)) || ignores_children(record.parent)))
    unwaited_.insert(record.pid);
}

void Family::update() {
  for (const auto& record : records_.take()) note(record);
  while (adopts()) {
    siginfo_t child{};
    ::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT);
    if (child.si_pid == 0 || (child.si_pid == scope_.id && !ended_)) break;  // the command is Workload's
    if (std::erase(strangers_, child.si_pid) > 0) {
      ::waitpid(child.si_pid, nullptr, 0);
    } else {
      wait_for(child.si_pid);
    }
  }
}

int Family::wait_for(int child) {
  // Its records and its children's are all in, and it can still be looked at.
  for (const auto& record : records_.take()) note(record);
  ignores_children_ = ignores_children_ || (counts_io_ && ignores_children(child));
  int status = 0;
  rusage usage{};
  const auto wait = [&] { ::wait4(child, &status, 0, &usage); };
  if (counts_io_) {
    add_io_gained_by(wait, io_waited_for_);
  } else {
    wait();
  }
  faults_waited_for_ += usage.ru_minflt;
  unwaited_.erase(child);
  ended_ = ended_ || child == scope_.id;
  return status;
}

bool Family::outlived() const {
  if (adopts())
    return ended_ && (strangers_.empty() ? has_children(::getpid()) : !own_descendants(strangers_).empty());
  return scope_.inherit && !running_.empty() && !running_.contains(scope_.id);
}

const IoTotals& Family::io() {
  auto now = io_waited_for_;
  for (const int pid : own_descendants(strangers_))
    add_io(now, read_attribute(fmt::format("/proc/{}/io", pid)).value_or(""));
  // A process is missed between its end and the wait for it.
  for (const auto& [name, total] : now) io_[name] = std::max(io_[name], total);
  return io_;
}

std::string_view Family::gap(Coverage coverage) const {
  const bool in_io = coverage == Coverage::io;
  if (!scope_.inherit && in_io) return "";
  if (outlived())
    return "processes that it started were still running when counting ended; have it wait for them";
  // SA_NOCLDWAIT does not show in /proc. But perf saw the faults of children that no parent's totals have.
  const bool discarded = !unwaited_.empty() || (ended_ && records_.faults() > faults_waited_for_) ||
                         (!records_.complete() && ignores_children_);
  if (in_io && discarded)
    return "Linux discarded the I/O of a child that was not waited for, as when its parent ignores SIGCHLD";
  if (coverage == Coverage::sde && detached_)
    return "a program gained privileges, as a setuid one does, and such a program hands over no events";
  if (coverage == Coverage::sde && catkit_loads_ > sde::Handover::loads(scope_))
    return "a process that uses catkit could not hand over its events: it lacks CATKIT_SDE_HANDOVER, as "
           "after "
           "env -i, or runs as another user";
  if (!records_.complete() && !(in_io && adopts()))
    return "a program, such as a setuid one, could have gone uncounted: the kernel's records of programs "
           "were "
           "refused or overran; raise ulimit -l";
  return "";
}

}  // namespace catkit
