// The perf_event system calls, as Linux 6.12 answers them for an x86 core PMU.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>

namespace catkit::simulator {

/// Each gives what the system call does, with a negative errno for failure. What is not about a hardware
/// event goes on to the real Linux. All need the MachineLock.
long open_event(const perf_event_attr& attr, int pid, int cpu, int leader, unsigned long flags);
long read_event(int descriptor, void* buffer, std::size_t size);
long control_event(int descriptor, unsigned long request, unsigned long argument);
long map_event(long address, long size, long protection, long flags, int descriptor, long offset);

/// For any other file that happens to have a trapped descriptor.
bool is_event(int descriptor);
long read_file(int descriptor, void* buffer, std::size_t size);

/// Switches on the groups that wait for this thread's exec.
void enable_on_exec();

}  // namespace catkit::simulator
