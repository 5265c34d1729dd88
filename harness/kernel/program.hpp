// An assembled kernel loaded into this process, with its memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "catkit/harness/kernel/channel.hpp"
#include "catkit/harness/kernel/frame.hpp"
#include "catkit/harness/kernel/pages.hpp"

namespace catkit {

class Program {
 public:
  /// Builds the kernel's memory, which can take a good part of a second. Throws Unavailable.
  Program(const Kernel& kernel, std::string_view code);

  /// `flags` is for the tracer; see Call.
  void run(std::uint64_t iterations, std::uint64_t flags = 0);
  /// Runs the kernel's `warm_up` passes, which bring a footprint that fits a cache into it.
  void warm();

  [[nodiscard]] std::span<const std::byte> code() const { return code_.bytes(); }
  [[nodiscard]] std::span<const std::byte> loop() const;
  [[nodiscard]] const Pages& memory() const { return memory_; }

 private:
  Pages code_;
  Pages memory_;
  std::optional<Pages> table_;
  ChannelEnds channel_;
  std::uint64_t warm_iterations_;
  Call call_;
};

}  // namespace catkit
