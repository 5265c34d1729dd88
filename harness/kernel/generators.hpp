// What a kernel finds in memory when it starts: a pointer chain, a chain of jumps, indices or branch
// outcomes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace catkit {

enum class PageSize {
  small,
  huge,
  contiguous,  ///< small pages on neighbouring frames, which some TLBs hold in one entry
};
enum class MemoryNode {
  local,
  remote,     ///< the NUMA node of other cores
  expansion,  ///< a further node beside the local one, such as CXL memory or HBM
};
enum class Order { random, sequential };

/// The memory whose address a kernel gets in rdi, or x0.
struct MemorySpec {
  enum class Fill {
    ones,       ///< 1.0 in the kernel's precision
    untouched,  ///< mapped, but no page is present
    chain,      ///< each node holds the address of the next, in one cycle through them all
    jumps,      ///< the same cycle as code: each node jumps to the next
    zeros,      ///< read-only. All its pages are Linux's one page of zeros, so any size takes no memory
  };

  Fill fill = Fill::ones;
  std::size_t bytes = 65536;
  PageSize pages = PageSize::small;
  std::size_t stride = 64;  ///< from one node to the next in memory
  Order order = Order::random;
  std::size_t block = 0;    ///< if not 0, a random order finishes each block of these bytes before the next
  std::size_t stagger = 0;  ///< if not 0, nodes sit at varied multiples of this within their strides
  std::size_t hops = 16;    ///< jumps: the nodes that one call runs through
  std::size_t nops = 0;     ///< jumps: the no-ops in each node
  std::size_t orders = 1;   ///< chain: laps in different orders, each through another word of the nodes
  MemoryNode node = MemoryNode::local;

  [[nodiscard]] std::size_t nodes() const {
    return fill == Fill::jumps ? bytes / stride / hops * hops : bytes / stride;
  }
  [[nodiscard]] std::size_t resident_bytes() const { return fill == Fill::zeros ? 0 : bytes; }
};

/// The array whose address a kernel gets in rsi, or x1. There is none if `count` is 0.
struct TableSpec {
  enum class Fill {
    indices,   ///< multiples of `stride` below `range`
    outcomes,  ///< 1 in the given share of the entries, and 0 in the others
  };

  Fill fill = Fill::indices;
  std::size_t count = 0;
  std::size_t bits = 32;
  Order order = Order::random;
  std::size_t range = 1;
  std::size_t stride = 1;
  double share = 0.5;

  [[nodiscard]] std::size_t bytes() const { return count * bits / 8; }
};

/// The room that one node of a chain of jumps needs.
std::size_t jump_node_bytes(std::string_view arch, std::size_t nops);
/// The widest chain of jumps, which x86's 32-bit displacement spans.
inline constexpr std::size_t widest_jumps = std::size_t{1} << 30;

/// Fills `memory` for a kernel that will see it at the page-aligned `address`. A chain starts there.
/// The same specification always gives the same contents.
void generate(const MemorySpec& spec, std::string_view arch, std::uint64_t one, std::span<std::byte> memory,
              std::uint64_t address);
void generate(const TableSpec& spec, std::span<std::byte> memory);

}  // namespace catkit
