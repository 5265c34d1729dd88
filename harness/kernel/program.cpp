#include "catkit/harness/kernel/program.hpp"

#include <cstring>

namespace catkit {

Program::Program(const Kernel& kernel, std::string_view code, Placement placement)
    : code_(code.size()),
      memory_(kernel.memory),
      channel_(open_channel(kernel.channel)),
      warm_iterations_(kernel.iterations_for(kernel.warm_up)),
      turn_(kernel.turn()) {
  std::memcpy(code_.data(), code.data(), code.size());
  code_.make_code();
  const auto address = reinterpret_cast<std::uint64_t>(memory_.data());
  call_ = {.memory = memory_.data(),
           .carry = address,
           .one = ones_pattern(kernel.float_bits),
           .writing = channel_.writing.get(),
           .reading = channel_.reading.get()};
  if (kernel.table.count > 0) {
    call_.table = table_.emplace(kernel.table.bytes(), Pages::Sharing::own, kernel.memory.pages).data();
    generate(kernel.table, table_->bytes());
  }
  if (placement.memory_node) memory_.bind_to(*placement.memory_node);
  // AMD cores give neighbouring pages one TLB entry if their frames are neighbours too. So a kernel that
  // visits each page once gets scattered frames.
  const auto fill = kernel.memory.fill;
  if (kernel.memory.stagger != 0 && kernel.memory.pages == PageSize::small &&
      fill != MemorySpec::Fill::zeros) {
    if (fill != MemorySpec::Fill::untouched) memory_.populate_scattered();
  } else if (fill != MemorySpec::Fill::untouched) {
    memory_.populate();
  }
  generate(kernel.memory, kernel.arch, call_.one, memory_.bytes(), address);
  if (kernel.memory.pages == PageSize::contiguous) memory_.split_huge_pages();
  if (kernel.memory.fill == MemorySpec::Fill::jumps) memory_.make_code();
  if (!placement.partner_cpu) return;
  partner_ = std::make_unique<Partner>(*placement.partner_cpu, [this, call = call_]() mutable {
    call.iterations = 0;
    enter(call);
  });
}

void Program::enter(Call& call) const {
  reinterpret_cast<void (*)(Call*)>(code_.data() + sizeof(SectionHeader))(&call);
}

void Program::run(std::uint64_t iterations, std::uint64_t flags) {
  call_.iterations = iterations;
  call_.flags = flags;
  enter(call_);
}

void Program::warm() {
  if (warm_iterations_ > 0) run(warm_iterations_);
}

void Program::let_partner_work() {
  if (partner_) partner_->take_turn();
}

std::size_t Program::hops_of_iteration() {
  constexpr std::size_t most_hops = 1 << 16;
  auto node = call_.carry;
  run(1);
  for (std::size_t hops = 0; hops < most_hops; ++hops) {
    if (node == call_.carry) return hops;
    const auto offset = node - reinterpret_cast<std::uint64_t>(memory_.data());
    if (offset > memory_.size() - sizeof node) break;
    std::memcpy(&node, memory_.data() + offset, sizeof node);
  }
  return 0;
}

std::span<const std::byte> Program::loop() const {
  SectionHeader header{};
  std::memcpy(&header, code_.data(), sizeof header);
  return code().subspan(header.loop_start, header.loop_end - header.loop_start);
}

}  // namespace catkit
