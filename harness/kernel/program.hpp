// An assembled kernel loaded into this process, with its memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "catkit/harness/kernel/channel.hpp"
#include "catkit/harness/kernel/frame.hpp"
#include "catkit/harness/kernel/pages.hpp"
#include "catkit/harness/kernel/partner.hpp"

namespace catkit {

/// Where a kernel's partner and memory go, if it asks for that.
struct Placement {
  std::optional<int> partner_cpu;
  std::optional<int> memory_node;
};

class Program {
 public:
  /// Builds the kernel's memory, which can take a good part of a second. Throws Unavailable.
  Program(const Kernel& kernel, std::string_view code, Placement placement = {});

  /// `flags` is for the tracer; see Call.
  void run(std::uint64_t iterations, std::uint64_t flags = 0);
  /// Runs the kernel's `warm_up` passes, which bring a footprint that fits a cache into it.
  void warm();
  /// Lets the partner work, if there is one. After that, the declared counts hold for one turn().
  void let_partner_work();
  /// The most iterations that may follow the partner's work.
  [[nodiscard]] std::uint64_t turn() const { return turn_; }
  /// Runs one iteration, and gives the nodes by which it moved on along its chain. 0 if it keeps no place
  /// there.
  std::size_t hops_of_iteration();

  [[nodiscard]] std::span<const std::byte> code() const { return code_.bytes(); }
  [[nodiscard]] std::span<const std::byte> loop() const;
  [[nodiscard]] const Pages& memory() const { return memory_; }

 private:
  void enter(Call& call) const;

  Pages code_;
  Pages memory_;
  std::optional<Pages> table_;
  ChannelEnds channel_;
  std::uint64_t warm_iterations_;
  std::uint64_t turn_;
  Call call_;
  std::unique_ptr<Partner> partner_;  ///< last, since it uses the rest
};

}  // namespace catkit
