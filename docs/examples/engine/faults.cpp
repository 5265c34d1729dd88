// Counts one page fault for each new page, and looks a preset up in the shipped tables.
#include <sys/mman.h>
#include <unistd.h>

#include <catkit/engine.hpp>
#include <cstdio>

int main() {
  const long page = sysconf(_SC_PAGESIZE);
  auto* memory = static_cast<volatile char*>(
      mmap(nullptr, 100 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

  catkit::EventSet set{"page-faults"};
  set.start();
  for (int i = 0; i < 100; ++i) memory[i * page] = 1;
  const auto values = set.stop();
  if (const auto faults = values[0].number()) std::printf("%.0f page faults\n", *faults);

  std::printf("PAPI_TOT_INS is %s\n", catkit::describe_event("PAPI_TOT_INS").formula.c_str());
}
