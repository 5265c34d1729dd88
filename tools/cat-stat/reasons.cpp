#include "catkit/tools/cat-stat/reasons.hpp"

#include <fmt/core.h>

namespace catkit {
namespace {

struct KnownCause {
  std::string_view component;
  Status status;
  std::string_view text;
};

constexpr KnownCause known_causes[] = {
    {"perf", Status::denied,
     "the kernel stopped counting the command or a program that it started, as it does for one that is "
     "setuid or setgid, has file capabilities or cannot be read; run cat-stat as the user that the program "
     "becomes"},
    {"io", Status::unsupported,
     "with --no-children, the process waited for a child, and the kernel added the child's I/O to its own; "
     "with --pid alone, it ignores SIGCHLD, or has a child whose I/O is not yet in its own"},
    {"energy", Status::unsupported, "its meter stands still, as it can in a virtual machine"},
    {"sde", Status::unregistered, "no process of the command registered it with catkit"},
    {"sde", Status::unreadable,
     "a process that has software-defined events did not hand this one over. It was killed, forked, left by "
     "exec or _exit, is still running, had no descriptor or disk space left, or uses another version of "
     "catkit; or it exited with a variable on the stack or heap still registered"},
};

}  // namespace

std::string why_no_number(const Selection& selection, std::size_t event, std::span<const Value> natives) {
  for (std::size_t i = 0; i < natives.size(); ++i) {
    const auto& native = selection.natives()[i];
    for (const auto& [component, status, text] : known_causes) {
      if (natives[i].status() == status && native.component->name == component &&
          selection.needs(event, native.name))
        return fmt::format("{}: {}", native.name, text);
    }
  }
  return "";
}

}  // namespace catkit
