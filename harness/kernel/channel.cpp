#include "catkit/harness/kernel/channel.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace catkit {
namespace {

constexpr std::size_t channel_file_bytes = 65536;

void require_step(bool done, std::string_view what) {
  if (!done) throw Unavailable(fmt::format("cannot {}: {}", what, std::strerror(errno)));
}

ChannelEnds both_ends(Descriptor one) {
  Descriptor other(::fcntl(one.get(), F_DUPFD_CLOEXEC, 0));
  require_step(static_cast<bool>(other), "open a descriptor");
  return {std::move(one), std::move(other)};
}

/// Connected to itself, so that it takes no other sender's datagrams.
ChannelEnds loopback_socket() {
  Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  // A datagram beyond the MTU then fails, where its fragments would belie the declared packets.
  const int never_fragment = IP_PMTUDISC_DO;
  const timeval patience{.tv_sec = 1};
  const int fd = socket.get();
  char byte = 0;
  require_step(socket && ::bind(fd, name, size) == 0 && ::getsockname(fd, name, &size) == 0 &&
                   ::connect(fd, name, size) == 0 &&
                   ::setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &never_fragment, sizeof(int)) == 0 &&
                   ::setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
                   ::send(fd, &byte, 1, 0) == 1 && ::recv(fd, &byte, 1, 0) == 1,
               "send a datagram over loopback");
  return both_ends(std::move(socket));
}

ChannelEnds local_sockets() {
  std::array<int, 2> ends{};
  require_step(::socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "open Unix sockets");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// It loses its name at once, so even a killed run leaves nothing behind.
ChannelEnds temporary_file() {
  std::error_code error;
  auto name = (std::filesystem::temp_directory_path(error) / "catkit-XXXXXX").string();
  errno = error.value();
  Descriptor file(error ? -1 : ::mkostemp(name.data(), O_CLOEXEC));
  require_step(file && ::unlink(name.c_str()) == 0 && write_all(file, std::string(channel_file_bytes, '\0')),
               "write a temporary file in TMPDIR");
  return both_ends(std::move(file));
}

}  // namespace

ChannelEnds open_channel(Channel channel) {
  if (channel == Channel::loopback) return loopback_socket();
  if (channel == Channel::local) return local_sockets();
  if (channel == Channel::file) return temporary_file();
  return {};
}

}  // namespace catkit
