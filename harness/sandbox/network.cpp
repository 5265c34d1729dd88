#include "catkit/harness/sandbox/network.hpp"

#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"

namespace catkit {

void enter_private_network() {
  static bool entered = false;
  if (entered) return;
  const bool moved = ::unshare(CLONE_NEWNET) == 0 || ::unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0;
  const Descriptor socket(moved ? ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1);
  ifreq loopback{};
  std::memcpy(loopback.ifr_name, "lo", 3);
  loopback.ifr_flags = IFF_UP;
  if (!socket || ::ioctl(socket.get(), SIOCSIFFLAGS, &loopback) != 0)
    throw Unavailable(fmt::format("no private network namespace is allowed ({})", std::strerror(errno)));
  entered = true;
}

}  // namespace catkit
