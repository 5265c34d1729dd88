// What this process may count, and why the kernel said no.
#pragma once

#include <optional>
#include <string>

namespace catkit {

struct PerfPermissions {
  std::optional<int> paranoid;  ///< kernel.perf_event_paranoid; none if the kernel lacks perf_event
  bool cap_perfmon = false;
  bool cap_sys_admin = false;
  bool seccomp = false;   ///< a filter is on this process's system calls
  std::string container;  ///< empty outside one
};

PerfPermissions perf_permissions();

struct Denial {
  std::string cause;
  std::string remedy;
};

/// For an open that gave EACCES or EPERM. `pid` is as given to perf_event_open.
Denial explain_denial(bool counts_kernel, int pid, bool any_thread = false);

}  // namespace catkit
