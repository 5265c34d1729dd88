// The threads that have made themselves known, and what is closed when one ends.
#pragma once

#include <cstdint>

namespace catkit::papi {

/// Unlike a thread's id, it is never used again, and takes no system call.
std::uint64_t thread_serial();

void register_this_thread();
/// For regions and rates, whose callers need not initialise the library or its threads.
void initialise_for_this_thread();
/// Hold the CatalogLock.
void forget_threads();

/// Ends this thread's rates and counter arrays. False if none were running.
bool stop_rates();

}  // namespace catkit::papi
