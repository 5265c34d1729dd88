// Putting a number back into a file however the program ends.
#pragma once

#include <cstdint>
#include <filesystem>

#include "catkit/components/support/kept_descriptor.hpp"

namespace catkit {

/// The number is back when this is destroyed, at exit, and before a request to terminate that the program
/// does not handle takes effect. After any other end, or an exec, a small process writes it a moment later.
class Guardian {
 public:
  /// `lock` has a flock, which lasts until the number is back. Throws Unavailable if no process can be
  /// started.
  Guardian(std::filesystem::path file, std::uint64_t old, Descriptor lock);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  ~Guardian();

  /// False in a forked child, and once the number is back.
  [[nodiscard]] bool on_duty() const { return static_cast<bool>(link_); }
  /// Writes another number for the meantime. False, with errno set, on a failure.
  bool write(std::uint64_t number);

 private:
  static void on_signal(int signal);
  static void swap_handlers(void (*from)(int), void (*to)(int));
  void restore() noexcept;

  std::filesystem::path file_;
  std::uint64_t old_;
  KeptDescriptor lock_;
  KeptDescriptor link_;  ///< a socket to the process
};

}  // namespace catkit
