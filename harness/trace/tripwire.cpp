#include "catkit/harness/trace/tripwire.hpp"

#if defined(__x86_64__)

#include <sys/mman.h>
#include <ucontext.h>

#include <utility>
#include <vector>

#include "catkit/harness/trace/trap_handler.hpp"

namespace catkit {
namespace {

constexpr std::byte breakpoint{0xcc};

struct Tripwires {
  std::span<const std::byte> code;
  std::span<const std::byte* const> places;
  std::vector<std::byte> other_bytes;  // what each place does not hold just now
  bool hit = false;

  /// Lays the breakpoints, or takes them up again. Safe in a signal handler.
  void toggle() {
    auto* const pages = const_cast<std::byte*>(code.data());
    ::mprotect(pages, code.size(), PROT_READ | PROT_WRITE);
    for (std::size_t i = 0; i < places.size(); ++i) std::swap(pages[places[i] - pages], other_bytes[i]);
    ::mprotect(pages, code.size(), PROT_READ | PROT_EXEC);
  }
};

Tripwires* tripwires = nullptr;

void on_breakpoint(int /*signal*/, siginfo_t* /*info*/, void* context) {
  if (std::exchange(tripwires->hit, true)) return;
  tripwires->toggle();
  --static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
}

}  // namespace

bool reaches_any(Program& program, std::span<const std::byte* const> places, std::uint64_t iterations) {
  if (places.empty()) return false;
  Tripwires state{program.code(), places, std::vector(places.size(), breakpoint)};
  tripwires = &state;
  const TrapHandler handler(on_breakpoint);
  state.toggle();
  program.run(iterations);
  if (!state.hit) state.toggle();
  tripwires = nullptr;
  return state.hit;
}

}  // namespace catkit

#else

bool catkit::reaches_any(Program&, std::span<const std::byte* const>, std::uint64_t) { return false; }

#endif
