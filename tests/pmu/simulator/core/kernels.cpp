#include "catkit/tests/pmu/simulator/core/kernels.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>
#include <utility>

#include "catkit/harness/kernel/frame.hpp"
#include "catkit/tests/pmu/simulator/linux/thread.hpp"
#include "catkit/tests/pmu/simulator/model/machine.hpp"

asm(R"(.pushsection .rodata
.intel_syntax noprefix
simulator_ordinary_start:
  mov rax, [rdi]
  add rax, rbx
  mov rcx, [rdi + 8]
  lea rdx, [rax + rcx]
  mov [rdi + 16], rdx
  test rcx, rcx
  jz simulator_ordinary_start
  mov rsi, rdx
  dec r15
  jnz simulator_ordinary_start
simulator_ordinary_end:
.att_syntax
.popsection)");
extern "C" [[gnu::visibility("hidden")]] const std::uint8_t simulator_ordinary_start[],
    simulator_ordinary_end[];

namespace catkit::simulator {
namespace {

constexpr greg_t trap_flag = 0x100;
/// The pushes and the move with which the frame of every kernel begins.
constexpr std::string_view prologue = "\x55\x53\x41\x54\x41\x55\x41\x56\x41\x57\x48\x89\xe0";

struct Kernel {
  Code code;
  void (*run)(Call*) = nullptr;
  std::map<std::uintptr_t, std::size_t> missing;  ///< the instructions that no-ops replace just now
  std::map<const Core*, std::optional<Profile>> profiles;
  std::optional<std::size_t> chained_loads;
  std::optional<Holding> holding;
};

auto& kernels() {
  static auto* const loaded = new std::map<std::uintptr_t, Kernel>;
  return *loaded;
}

Kernel* kernel_at(std::uintptr_t address) {
  const auto after = kernels().upper_bound(address);
  return after != kernels().begin() && std::prev(after)->second.code.holds(address)
             ? &std::prev(after)->second
             : nullptr;
}

void overwrite(const Code& code, std::uintptr_t address, const void* bytes, std::size_t size) {
  ::syscall(SYS_mprotect, code.base, code.bytes.size(), PROT_READ | PROT_WRITE);
  std::memcpy(reinterpret_cast<void*>(address), bytes, size);
  ::syscall(SYS_mprotect, code.base, code.bytes.size(), PROT_READ | PROT_EXEC);
}

struct Stepping {
  const Code& code;
  std::size_t budget;
  std::vector<Step> steps;
};
thread_local Stepping* stepping = nullptr;

void on_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto address = static_cast<std::uintptr_t>(registers[REG_RIP]);
  auto& [code, budget, steps] = *stepping;
  if (address == code.loop_end || steps.size() == budget) {
    registers[REG_EFL] &= ~trap_flag;
  } else if (!steps.empty() || address == code.loop_start) {
    constexpr std::array order{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                               REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    std::ranges::transform(order, steps.emplace_back(Step{address}).registers.begin(),
                           [&](int index) { return registers[index]; });
  }
}

Trace trace_of(const Kernel& kernel, Call call, std::uint64_t iterations, const Core& core) {
  Stepping state{kernel.code, 30'000};
  state.steps.reserve(state.budget);
  stepping = &state;
  struct sigaction ours {};
  struct sigaction theirs {};
  ours.sa_sigaction = on_step;
  ours.sa_flags = SA_SIGINFO;
  ::sigaction(SIGTRAP, &ours, &theirs);
  // What carries on from run to run is a place in the kernel's data, or the state of a random generator.
  if (region_at(call.carry) == nullptr && call.carry >> 47 != 0) call.carry = 1;
  call.iterations = iterations;
  call.flags = trap_flag;
  kernel.run(&call);
  ::sigaction(SIGTRAP, &theirs, nullptr);
  stepping = nullptr;
  return decode_trace(state.steps, kernel.code, core);
}

/// One iteration shows straight code. Branches need more, and many more if they follow no pattern.
std::optional<Profile> profile_of(const Kernel& kernel, const Call& call, const Core& core) {
  auto trace = trace_of(kernel, call, 2, core);
  const auto count = [&](Signal signal) {
    return std::ranges::count_if(trace.instructions,
                                 [&](const Executed& each) { return each.signals[signal] != 0; });
  };
  const auto length = trace.instructions.size();
  // So do misses, where one access brings in what the next ones need.
  if (count(l1_fill) + count(tlb_miss) > 0) {
    trace = trace_of(kernel, call, 13 + (count(l1_fill) > 0 ? 12'000 : 4'000) / length, core);
  } else if (length > 0 && count(conditional) + count(indirect) > 1) {
    trace = trace_of(kernel, call, 13, core);
    if (count(mispredicted) > 0) trace = trace_of(kernel, call, 13 + 8'000 / length, core);
  }
  return trace.iterations == 0 ? std::nullopt : std::optional<Profile>(std::in_place, trace, core);
}

/// Each stage of a run loads the kernels anew in a process of its own, and stepping is slow. So profiles are
/// kept in files, by the code and the first page of each kind of data.
std::optional<Profile> stored_profile(const Kernel& kernel, const Call& call, const Core& core) {
  std::string key(kernel.code.bytes.begin(), kernel.code.bytes.end());
  for (const void* data : {call.memory, call.table}) {
    if (const auto* region = region_at(reinterpret_cast<std::uintptr_t>(data)))
      key.append(static_cast<const char*>(data), 4096).append(region->key());
  }
  const auto path = state_file + std::to_string(std::hash<std::string>()(key + core.name));
  if (std::ostringstream stored; stored << std::ifstream(path).rdbuf()) return Profile(stored.view(), core);
  auto profile = profile_of(kernel, call, core);
  if (profile) std::ofstream(path) << profile->bytes();
  return profile;
}

thread_local long clock_correction_ns = 0;

/// Notes a partner's turn. Gives the model's time for a chase, and 0 for any other run.
double note_use_of_memory(Kernel& kernel, const Call& call, const Core& core) {
  auto* region = region_at(reinterpret_cast<std::uintptr_t>(call.memory));
  if (region == nullptr) return 0;
  if (call.iterations == 0) {
    if (!kernel.holding) kernel.holding = holding_of_partner(kernel.code, core);
    region->held = kernel.holding.value();
    region->holder = ::sched_getcpu();
    return 0;
  }
  // Reading memory that a kernel has yet to touch would spare it a page fault.
  if (!kernel.chained_loads) kernel.chained_loads = chained_loads(kernel.code, core);
  const auto loads = call.iterations * kernel.chained_loads.value();
  return loads > 0 ? static_cast<double>(loads) * chain_latency(*region) : 0;
}

/// Takes the place of a kernel's entry.
[[gnu::force_align_arg_pointer]] void run_kernel(Call* call) {
  const auto entered = std::chrono::steady_clock::now();
  std::optional<MachineLock> lock(std::in_place);
  auto& kernel = *kernel_at(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)));
  if ((call->flags & trap_flag) != 0) {  // catkit's tracer must see the real instructions
    for (const auto& [address, length] : std::exchange(kernel.missing, {}))
      overwrite(kernel.code, address, &kernel.code.bytes[address - kernel.code.base], length);
  }
  auto& thread = this_thread();
  thread.catch_up(false);
  const auto& core = thread.core();
  const bool counted = thread.is_counted() && call->iterations > 0;
  const double modelled_ns = note_use_of_memory(kernel, *call, core);
  if (counted && !kernel.profiles.contains(&core))
    kernel.profiles[&core] = stored_profile(kernel, *call, core);
  lock.reset();

  const auto start = std::chrono::steady_clock::now();
  kernel.run(call);
  const auto nanoseconds = (std::chrono::steady_clock::now() - start).count();
  if (modelled_ns > 0)
    clock_correction_ns += std::lround(modelled_ns) - (std::chrono::steady_clock::now() - entered).count();
  if (!counted) return;
  lock.emplace();
  // A kernel whose iterations are too long to step passes for ordinary code.
  if (auto& profile = kernel.profiles[&core])
    thread.run_kernel(*profile, static_cast<double>(call->iterations));
  log_line("run %d %lu %lx %lu %ld\n", thread.tid(), machine().changes, kernel.code.base, call->iterations,
           nanoseconds);
}

/// A function that does the prologue and goes on in the kernel.
void (*make_entry(std::uintptr_t rest))(Call*) {
  auto* page = static_cast<char*>(
      ::mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  constexpr std::string_view jump_through_next_word{"\xff\x25\0\0\0\0", 6};
  std::memcpy(std::ranges::copy(jump_through_next_word, std::ranges::copy(prologue, page).out).out, &rest, 8);
  return reinterpret_cast<void (*)(Call*)>(page);
}

}  // namespace

void note_code(void* start, std::size_t size) {
  auto* const bytes = static_cast<std::uint8_t*>(start);
  auto* const entry = bytes + sizeof(SectionHeader);
  if (size == 0 || std::memcmp(entry, prologue.data(), prologue.size()) != 0) return;
  const MachineLock lock;
  const auto base = reinterpret_cast<std::uintptr_t>(start);
  SectionHeader header{};
  std::memcpy(&header, start, sizeof header);
  kernels().erase(kernels().upper_bound(base), kernels().lower_bound(base + size));
  auto& kernel = kernels()[base];
  kernel = {{base, {bytes, bytes + size}, base + header.loop_start, base + header.loop_end},
            kernel.run != nullptr ? kernel.run : make_entry(base + sizeof header + prologue.size())};
  // movabs rax, run_kernel; call rax; ret
  const auto hook = reinterpret_cast<std::uintptr_t>(&run_kernel);
  std::ranges::copy(std::string_view("\x48\xb8________\xff\xd0\xc3"), entry);
  std::memcpy(entry + 2, &hook, sizeof hook);
}

long clock_correction() { return clock_correction_ns; }

bool skip_missing_instruction(ucontext_t& context) {
  const MachineLock lock;
  auto& registers = context.uc_mcontext.gregs;
  const auto address = static_cast<std::uintptr_t>(registers[REG_RIP]);
  auto* kernel = kernel_at(address);
  const auto length = kernel != nullptr ? extension_length(address) : 0;
  if (length == 0) return false;
  if ((registers[REG_EFL] & trap_flag) != 0 && stepping == nullptr) {
    registers[REG_RIP] += static_cast<greg_t>(length);
    return true;
  }
  // A no-op of the same length lets later runs go at full speed.
  overwrite(kernel->code, address, (std::string(length - 1, '\x66') + '\x90').data(), length);
  kernel->missing[address] = length;
  return true;
}

Profile& ordinary_code(const Core& core) {
  static auto* const profiles = new std::map<const Core*, Profile>;
  if (const auto known = profiles->find(&core); known != profiles->end()) return known->second;
  const auto start = reinterpret_cast<std::uintptr_t>(simulator_ordinary_start);
  const Code code{start,
                  {simulator_ordinary_start, simulator_ordinary_end},
                  start,
                  reinterpret_cast<std::uintptr_t>(simulator_ordinary_end)};
  return profiles->try_emplace(&core, straight_trace(code, core), core).first->second;
}

}  // namespace catkit::simulator
