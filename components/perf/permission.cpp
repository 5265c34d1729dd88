#include "catkit/components/perf/permission.hpp"

#include <fmt/core.h>
#include <linux/capability.h>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"

namespace catkit {
namespace {

std::string container_name() {
  std::error_code ignored;
  if (std::filesystem::exists(system_root() / ".dockerenv", ignored)) return "docker";
  if (std::filesystem::exists(system_root() / "run/.containerenv", ignored)) return "podman";
  if (std::filesystem::exists(system_root() / ".singularity.d", ignored)) return "apptainer";
  if (const auto name = read_system_file(system_root() / "run/systemd/container")) return *name;
  const auto groups = read_system_file(system_root() / "proc/1/cgroup").value_or("");
  return groups.find("kubepods") != std::string::npos ? "kubernetes" : "";
}

}  // namespace

PerfPermissions perf_permissions() {
  PerfPermissions result{.container = container_name()};
  const auto level = read_system_file(system_root() / "proc/sys/kernel/perf_event_paranoid");
  if (const auto number = parse_number(level.value_or(""))) result.paranoid = static_cast<int>(*number);
  // perf_event honours only the capabilities of the first user namespace, which maps every user.
  const auto users = read_system_file(system_root() / "proc/self/uid_map").value_or("4294967295");
  const auto status = read_system_file(system_root() / "proc/self/status").value_or("");
  const auto field = [&](const char* key) { return parse_unsigned(proc_field(status, key), 16).value_or(0); };
  const auto capabilities = users.ends_with("4294967295") ? field("CapEff") : 0;
  result.seccomp = field("Seccomp") != 0;
  result.cap_perfmon = (capabilities >> CAP_PERFMON & 1) != 0;
  result.cap_sys_admin = (capabilities >> CAP_SYS_ADMIN & 1) != 0;
  return result;
}

Denial explain_denial(bool counts_kernel, int pid, bool any_thread) {
  const auto have = perf_permissions();
  const int level = have.paranoid.value_or(2);
  const int needed = pid == -1 || any_thread ? 0 : counts_kernel ? 1 : 2;
  const auto lower_it = fmt::format("run `sysctl kernel.perf_event_paranoid={}` as root", needed);
  if (level > 2 && !have.cap_sys_admin) {
    return {fmt::format("perf_event_paranoid is {}, which forbids all counting without CAP_SYS_ADMIN", level),
            lower_it};
  }
  if (level > needed && !have.cap_perfmon && !have.cap_sys_admin) {
    return {fmt::format("perf_event_paranoid is {}, which forbids counting {}", level,
                        pid == -1    ? "a whole CPU or package"
                        : any_thread ? "both threads of a core (AnyThread)"
                                     : "in the kernel"),
            lower_it + ", or give the program CAP_PERFMON"};
  }
  if (pid > 0)
    return {fmt::format("this user may not trace process {}", pid), "run as its owner, or with CAP_PERFMON"};
  if (have.seccomp) {
    return {"a seccomp filter, such as a container's, blocks perf_event_open",
            "start the container with --cap-add PERFMON, or with a seccomp profile that allows the call"};
  }
  return {"a security module or the kernel's lockdown forbids it",
          "see the audit log for perf_event denials"};
}

}  // namespace catkit
