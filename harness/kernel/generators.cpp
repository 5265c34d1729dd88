#include "catkit/harness/kernel/generators.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

namespace catkit {
namespace {

/// AArch64's branch reaches 128 MiB, so wider code finishes one block of half that before the next.
constexpr std::size_t widest_block_of_jumps = std::size_t{1} << 26;
/// No prefetcher remembers so many visits, so a longer chain needs no further order.
constexpr std::size_t longest_learnt_chain = std::size_t{1} << 20;

/// Knuth's 64-bit linear congruential generator. A Mersenne twister would take longer than writing the chain.
struct Draws {
  std::uint64_t state;

  std::size_t below(std::size_t limit) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 32) * limit >> 32;
  }
};

/// Puts the nodes in the order of a lap's visits, by a Fisher-Yates shuffle. Node 0 stays first.
/// A later lap keeps each node in its quarter, so that nearly all the others still come between two visits.
void shuffle_lap(const MemorySpec& spec, std::size_t lap, std::span<std::uint32_t> order, Draws& random) {
  if (spec.order == Order::sequential) return;
  auto bytes = spec.block != 0 ? spec.block : lap > 0 ? spec.bytes / 4 : spec.bytes;
  if (spec.fill == MemorySpec::Fill::jumps && spec.bytes > 2 * widest_block_of_jumps)
    bytes = std::min(bytes, widest_block_of_jumps);
  const auto block = std::max<std::size_t>(bytes / spec.stride, 1);
  for (std::size_t first = 0; first < order.size(); first += block) {
    const auto start = std::max<std::size_t>(first, 1);
    for (auto at = start; at < std::min(first + block, order.size()); ++at)
      std::swap(order[at], order[start + random.below(at - start + 1)]);
  }
}

std::size_t orders_of(const MemorySpec& spec) {
  if (spec.fill != MemorySpec::Fill::chain || spec.order == Order::sequential) return 1;
  return std::clamp<std::size_t>(longest_learnt_chain / spec.nodes(), 1, spec.orders);
}

std::size_t node_offset(const MemorySpec& spec, std::size_t node) {
  if (spec.stagger == 0) return node * spec.stride;
  // The quotient keeps a node's place from following its low address bits, which would leave cache sets idle.
  const auto places = spec.stride / spec.stagger;
  return node * spec.stride + (node + node / places) % places * spec.stagger;
}

template <typename Value>
std::byte* emit(std::byte* at, Value value) {
  std::memcpy(at, &value, sizeof value);
  return at + sizeof value;
}

void write_x86_node(std::byte* memory, std::size_t from, std::size_t to, std::size_t nops, bool returns) {
  auto* at = std::fill_n(memory + from, nops, std::byte{0x90});
  if (returns) {
    at = emit<std::uint8_t>(emit<std::uint16_t>(at, 0x8d4c), 0x35);  // lea r14, [rip + ...]
  } else {
    at = emit<std::uint8_t>(at, 0xe9);  // jmp
  }
  at = emit(at, static_cast<std::int32_t>(memory + to - (at + 4)));
  emit<std::uint8_t>(at, returns ? 0xc3 : 0xcc);  // ret, or an int3 that stops speculation past the jump
}

void write_arm_node(std::byte* memory, std::size_t from, std::size_t to, std::size_t nops, bool returns) {
  auto* at = memory + from;
  for (std::size_t i = 0; i < nops; ++i) at = emit<std::uint32_t>(at, 0xd503201f);
  const auto here = static_cast<std::size_t>(at - memory);
  if (!returns) {
    emit<std::uint32_t>(at, 0x14000000 | ((to - here) >> 2 & 0x3ffffff));  // b
    return;
  }
  const auto pages = (to >> 12) - (here >> 12);
  at = emit<std::uint32_t>(at, 0x9000001b | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5);  // adrp x27
  at = emit<std::uint32_t>(at, 0x9100037b | (to & 0xfff) << 10);                               // add x27, x27
  emit<std::uint32_t>(at, 0xd65f03c0);                                                         // ret
}

}  // namespace

std::size_t jump_node_bytes(std::string_view arch, std::size_t nops) {
  return arch == "x86_64" ? nops + 8 : 4 * (nops + 3);
}

void generate(const MemorySpec& spec, std::string_view arch, std::uint64_t one, std::span<std::byte> memory,
              std::uint64_t address) {
  if (spec.fill == MemorySpec::Fill::untouched || spec.fill == MemorySpec::Fill::zeros) return;
  if (spec.fill == MemorySpec::Fill::ones) {
    std::fill_n(reinterpret_cast<std::uint64_t*>(memory.data()), memory.size() / sizeof one, one);
    return;
  }
  const auto write_node = arch == "x86_64" ? write_x86_node : write_arm_node;
  std::vector<std::uint32_t> order(spec.nodes());
  std::iota(order.begin(), order.end(), 0);
  Draws random{order.size()};
  // Written in the order of the visits, so that the caches are left as the end of a lap leaves them.
  std::size_t from = 0;
  for (std::size_t lap = 0, laps = orders_of(spec); lap < laps; ++lap) {
    shuffle_lap(spec, lap, order, random);
    for (std::size_t visit = 1; visit <= order.size(); ++visit) {
      const auto to =
          visit == order.size() ? (lap + 1) % laps * 8 : node_offset(spec, order[visit]) + lap * 8;
      if (spec.fill == MemorySpec::Fill::chain) {
        emit<std::uint64_t>(memory.data() + from, address + to);
      } else {
        write_node(memory.data(), from, to, spec.nops, visit % spec.hops == 0);
      }
      from = to;
    }
  }
}

void generate(const TableSpec& spec, std::span<std::byte> memory) {
  std::mt19937_64 random(spec.count);
  const auto multiples = spec.stride == 0 ? 1 : (spec.range + spec.stride - 1) / spec.stride;
  auto ones_left = static_cast<std::size_t>(std::round(spec.share * static_cast<double>(spec.count)));
  const bool shuffled = spec.order == Order::random;
  for (std::size_t i = 0; i < spec.count; ++i) {
    std::uint64_t value = 0;
    if (spec.fill == TableSpec::Fill::indices) {
      value = (shuffled ? random() : i) % multiples * spec.stride;
    } else {
      value = (shuffled ? random() % (spec.count - i) : 0) < ones_left ? 1 : 0;
      ones_left -= value;
    }
    std::memcpy(memory.data() + i * spec.bits / 8, &value, spec.bits / 8);
  }
}

}  // namespace catkit
