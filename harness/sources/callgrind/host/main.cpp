// Runs a batch of kernels under callgrind. Its argument is the descriptor of the memory that holds them.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#include <csignal>
#include <cstdlib>

#include "catkit/harness/sources/callgrind/batch.hpp"

namespace {

// One copy of this code serves every length, so that its own counts drop out of the slope.
[[gnu::noinline]] void counted_run(catkit::BatchEntry& entry, std::uint64_t iterations) {
  entry.call.iterations = iterations;
  CALLGRIND_TOGGLE_COLLECT;
  reinterpret_cast<void (*)(catkit::Call*)>(entry.function)(&entry.call);
  CALLGRIND_TOGGLE_COLLECT;
}

}  // namespace

int main(int argc, char** argv) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int file = argc == 2 ? std::atoi(argv[1]) : -1;
  void* const wanted = reinterpret_cast<void*>(catkit::batch_address);
  if (::mmap(wanted, ::lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_FIXED,
             file, 0) != wanted) {
    std::perror("cannot map the kernels");
    return 1;
  }
  auto& batch = *static_cast<catkit::Batch*>(wanted);
  for (std::uint64_t i = 0; i < batch.count; ++i) {
    auto& entry = batch.entries[i];
    ::alarm(batch.seconds_each);
    const auto* memory = static_cast<const volatile char*>(entry.call.memory);
    for (std::uint64_t at = 0; at < entry.bytes_to_read; at += 64) memory[at];
    entry.call.iterations = entry.warm_iterations;
    reinterpret_cast<void (*)(catkit::Call*)>(entry.function)(&entry.call);
    for (const auto iterations : entry.lengths) {
      counted_run(entry, iterations);
      CALLGRIND_DUMP_STATS;
    }
  }
}
