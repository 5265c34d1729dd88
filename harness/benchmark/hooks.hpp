// Where a program's calls into Google Benchmark enter catkit. It is compiled with the user's flags, so it
// keeps to C++11, and no standard-library type crosses it.
#pragma once

#include <cstddef>
#include <cstdint>

// The function that registers a benchmark; a library has one of these. It takes a pointer up to 1.9.1, and
// then a std::unique_ptr, which is passed by its address. The class left `internal` in 1.9.5.
#define CATKIT_REGISTER "_ZN9benchmark8internal25RegisterBenchmarkInternalE"
// clang-format off
#define CATKIT_REGISTRATIONS(each) \
  each(on_pointer, CATKIT_REGISTER "PNS0_9BenchmarkE") \
  each(on_owner, CATKIT_REGISTER "St10unique_ptrINS0_9BenchmarkESt14default_deleteIS2_EE") \
  each(on_public_owner, CATKIT_REGISTER "St10unique_ptrINS_9BenchmarkESt14default_deleteIS2_EE") \
  each(on_libcxx_owner, CATKIT_REGISTER "NSt3__110unique_ptrINS0_9BenchmarkENS1_14default_deleteIS3_EEEE") \
  each(on_libcxx_public_owner, CATKIT_REGISTER "NSt3__110unique_ptrINS_9BenchmarkENS1_14default_deleteIS3_EEEE")
// clang-format on

namespace catkit {
namespace hooks {

/// The parts of a benchmark::State that counting needs, wherever this release keeps them.
struct StateView {
  std::int64_t max_iterations;
  std::int64_t iterations;
  int threads;
  bool skipped;
  bool* started;
  void* timer;            ///< the address of the pointer to the thread's timer
  void* libpfm_counters;  ///< the address of the pointer to Google Benchmark's own counters
  const std::int64_t* arguments;
  std::size_t argument_count;
};

/// One Google Benchmark library. Every `void*` is a benchmark::State.
struct Library {
  std::size_t state_size;
  StateView (*view)(void*);
  void (*set_counter)(void*, const char* name, double value);
  bool (*has_counter)(void*, const char* name);

  // The library's own functions.
  void (*start)(void*);
  void (*finish)(void*);
  void (*pause)(void*);
  void (*resume)(void*);
  void (*set_label)(void*, const char*);
  void (*skip_with_error)(void*, const char*);

  // Two hooks with nothing between them, called as a benchmark would call them.
  void (*start_then_finish)(void*);
  void (*resume_then_pause)(void*);

  /// Whether the counter is as set_counter() left it.
  bool (*counter_is)(void*, const char* name, double value);
};

/// Static, so that each module calls its own hooks.
template <void (*First)(void*), void (*Second)(void*)>
static void call_in_turn(void* state) {
  First(state);
  Second(state);
  __asm__ volatile("");  // a benchmark's calls are no tail calls, so these must not be
}

/// Takes a benchmark that has just been registered, and returns it. From then on the hooks know which runs
/// are its own, and see what it does to its counters after its loop.
void* watch(void* benchmark);

/// `loop` is the address that StartKeepRunning returns to, which tells apart benchmarks that are not watched.
void start(const Library& library, void* state, const void* loop);
void finish(const Library& library, void* state);
void pause(const Library& library, void* state);
void resume(const Library& library, void* state);
void set_label(const Library& library, void* state, const char* label);

/// Stands in for Google Benchmark's coefficient of variation, which release 1.7 gives as NaN for a counter
/// that is always 0. That is no JSON. Later releases give 0, as this does.
double variation(const double* values, std::size_t count);
#define CATKIT_VARIATION "_ZN9benchmark12StatisticsCVERKSt6vectorIdSaIdEE"

/// Says that the program or shared library at this address was linked with the hooks. From then on it is an
/// error if CATKIT_EVENTS is set and none fires.
void announce(const void* module);

// What BenchmarkCounters asks for the next loop on this thread. Those that return text return an error, or
// null.
const char* choose(const void* state, const char* events);
const char* expect(const void* state, const char* event, double per_iteration, double tolerance);
const char* release(const void* state, bool skipped);

/// Release 1.8 added skipped(), which also covers SkipWithMessage. Pass 0 as the second argument.
template <typename State>
auto was_skipped(const State& state, int) -> decltype(state.skipped()) {
  return state.skipped();
}
template <typename State>
bool was_skipped(const State& state, long) {
  return state.error_occurred();
}

}  // namespace hooks
}  // namespace catkit
