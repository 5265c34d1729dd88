// An owned file descriptor.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

#include "catkit/base/error.hpp"

namespace catkit {

class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of a call such as open(); a negative one gives an empty owner.
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

class OutOfDescriptors : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

/// How many descriptors this process may have open.
inline rlim_t descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

/// Raises that limit as far as it goes, for a command that keeps many events open.
inline void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Throws OutOfDescriptors if that is why `subject` failed to open. Call it before taking a failure to mean
/// that something is absent.
inline void check_descriptors(int error, std::string_view subject) {
  if (error == ENFILE)
    throw OutOfDescriptors(std::string(subject) +
                           ": the system is out of file descriptors; raise fs.file-max");
  if (error == EMFILE)
    throw OutOfDescriptors(std::string(subject) + ": out of file descriptors: RLIMIT_NOFILE is " +
                           std::to_string(descriptor_limit()) +
                           ", and each event takes one per thread or CPU; raise it with ulimit -n");
}

/// The same after a call that gives no errno, such as dlopen.
inline void check_descriptors(std::string_view subject) {
  if (const Descriptor trial(::open("/", O_PATH | O_CLOEXEC)); !trial) check_descriptors(errno, subject);
}

/// False, with errno set, if not every byte could be written.
inline bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace catkit
