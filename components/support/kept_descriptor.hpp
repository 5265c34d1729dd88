// A descriptor that stays open while the host program runs, which may close it and use its number again.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "catkit/base/descriptor.hpp"

namespace catkit {

/// It knows which file it opened, and lets go of its number once that names another. If catkit is given the
/// number again, it lets go at once; if the program is, only verify() can tell.
class KeptDescriptor {
 public:
  /// What tells one file from all others; zeros if the number names no file of the right kind.
  using Identity = std::array<std::uint64_t, 2>;
  using Identify = Identity (*)(int number);
  static Identity device_and_inode(int number);

  KeptDescriptor() = default;
  /// An empty `file` gives an empty owner.
  explicit KeptDescriptor(Descriptor file, Identify identify = device_and_inode);
  KeptDescriptor(KeptDescriptor&& other) noexcept { *this = std::move(other); }
  KeptDescriptor& operator=(KeptDescriptor&& other) noexcept;
  ~KeptDescriptor() { close(); }

  /// -1 once it has let go, which every system call refuses.
  [[nodiscard]] int get() const { return number_.load(std::memory_order_relaxed); }
  explicit operator bool() const { return get() >= 0; }
  [[nodiscard]] const Identity& identity() const { return identity_; }

  /// Lets go unless the number still names its file. It makes one system call, and is safe in a signal
  /// handler.
  bool verify();
  /// Takes no lock if it is empty.
  void close();

 private:
  std::atomic<int> number_ = -1;
  int first_number_ = -1;  ///< its place among the holders, also after it has let go
  Identify identify_ = device_and_inode;
  Identity identity_{};
};

}  // namespace catkit
