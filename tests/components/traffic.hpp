// I/O and loopback traffic of known sizes.
#pragma once

#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>

#include "catkit/base/descriptor.hpp"

namespace catkit::test {

/// Each call makes one read and one write of 1000 bytes.
class KnownIo {
 public:
  bool operator()() {
    return ::read(zeros_.get(), block_.data(), block_.size()) == 1000 &&
           ::write(zeros_.get(), block_.data(), block_.size()) == 1000;
  }

 private:
  Descriptor zeros_{::open("/dev/zero", O_RDWR | O_CLOEXEC)};
  std::array<char, 1000> block_{};
};

/// Gives the calling thread a network of its own, in which nothing else moves. False without the privilege.
inline bool enter_own_network() {
  if (::unshare(CLONE_NEWNET) != 0) return false;
  ifreq request{.ifr_ifrn = {"lo"}};
  request.ifr_flags = IFF_UP;
  return ::ioctl(Descriptor(::socket(AF_INET, SOCK_DGRAM, 0)).get(), SIOCSIFFLAGS, &request) == 0;
}

/// Each call sends itself one datagram of 1000 bytes, which is 1028 with its UDP and IP headers.
class KnownDatagrams {
 public:
  KnownDatagrams() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (::bind(socket_.get(), any, size) != 0 || ::getsockname(socket_.get(), any, &size) != 0 ||
        ::connect(socket_.get(), any, size) != 0)
      socket_ = {};
  }
  bool operator()() {
    return ::send(socket_.get(), block_.data(), block_.size(), 0) == 1000 &&
           ::recv(socket_.get(), block_.data(), block_.size(), 0) == 1000;
  }

 private:
  Descriptor socket_{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::array<char, 1000> block_{};
};

}  // namespace catkit::test
