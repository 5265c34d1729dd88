// The hooks for a program that is already built: loaded first, they stand in for a shared Google Benchmark's
// functions. There is no header to compile against, so only releases whose State is known are accepted.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "catkit/base/text.hpp"
#include "catkit/harness/benchmark/hooks.hpp"
#include "catkit/harness/benchmark/ledger.hpp"
#include "catkit/harness/benchmark/modules.hpp"

#define CATKIT_STATE "_ZN9benchmark5State"
#define CATKIT_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

extern "C" const char catkit_benchmark_preloaded = 1;

namespace catkit::hooks::preloaded {

void on_start(void* state) __asm__(CATKIT_STATE "16StartKeepRunningEv");
void on_finish(void* state) __asm__(CATKIT_STATE "17FinishKeepRunningEv");
void on_pause(void* state) __asm__(CATKIT_STATE "11PauseTimingEv");
void on_resume(void* state) __asm__(CATKIT_STATE "12ResumeTimingEv");
void on_label(void* state, const char* label) __asm__(CATKIT_STATE "8SetLabelEPKc");
void on_label(void* state, const std::string& label) __asm__(CATKIT_STATE "8SetLabelERK" CATKIT_STRING);
double on_variation(const std::vector<double>& values) __asm__(CATKIT_VARIATION);

namespace {

struct UserCounter {
  double value = 0;
  int flags = 0;
  int one_k = 1000;
};

struct NoName {};

/// The members of benchmark::State that are used here, at their offsets.
template <typename Skipped, typename Name>
struct StateLayout {
  std::int64_t left;
  std::int64_t beyond;
  std::int64_t max_iterations;
  bool started;
  bool finished;
  Skipped skipped;
  std::vector<std::int64_t> arguments;
  std::int64_t complexity;
  std::map<std::string, UserCounter> counters;
  [[no_unique_address]] Name name;
  int thread;
  int threads;
  void* timer;
  void* manager;
  void* libpfm_counters;
};

template <typename Function>
Function* next(const char* symbol) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, symbol));
}

template <typename State, typename Text>
Library library_with(const char* set_label, const char* skip_with_error) {
  static auto* const real_label = next<void(void*, Text)>(set_label);
  static auto* const real_skip = next<void(void*, Text)>(skip_with_error);
  return {
      .state_size = sizeof(State),
      .view =
          [](void* address) {
            auto& state = *static_cast<State*>(address);
            return StateView{state.max_iterations,
                             state.max_iterations - state.left + state.beyond,
                             state.threads,
                             state.skipped != 0,
                             &state.started,
                             static_cast<void*>(&state.timer),
                             static_cast<void*>(&state.libpfm_counters),
                             state.arguments.data(),
                             state.arguments.size()};
          },
      .set_counter = [](void* state, const char* name,
                        double value) { static_cast<State*>(state)->counters[name] = {value}; },
      .has_counter = [](void* state,
                        const char* name) { return static_cast<State*>(state)->counters.contains(name); },
      .start = next<void(void*)>(start_symbol),
      .finish = next<void(void*)>(CATKIT_STATE "17FinishKeepRunningEv"),
      .pause = next<void(void*)>(CATKIT_STATE "11PauseTimingEv"),
      .resume = next<void(void*)>(CATKIT_STATE "12ResumeTimingEv"),
      .set_label = [](void* state, const char* label) { real_label(state, label); },
      .skip_with_error = [](void* state, const char* message) { real_skip(state, message); },
      .start_then_finish = call_in_turn<on_start, on_finish>,
      .resume_then_pause = call_in_turn<on_resume, on_pause>,
      .counter_is =
          [](void* state, const char* name, double value) {
            const auto& counter = static_cast<State*>(state)->counters[name];
            return counter.flags == 0 && counter.value == value;
          },
  };
}

/// A benchmark that starts programs would otherwise time and count their loading of catkit. This waits for
/// the first hook, since release 1.9 executes itself again to switch off address randomisation.
void spare_children() {
  const char* preloads = std::getenv("LD_PRELOAD");
  std::vector<std::string> others;
  for (const auto path : split(preloads != nullptr ? preloads : "", ':')) {
    if (!path.ends_with(preload_library)) others.emplace_back(path);
  }
  if (preloads != nullptr) ::setenv("LD_PRELOAD", join(others, ":").c_str(), 1);
}

[[noreturn]] void refuse_library() {
  note_hook_fired();
  record_fault(
      {"cannot attach to this Google Benchmark: it must be a release from 1.7 to 1.9, built with "
       "libstdc++ and loaded with the program. Link the program to catkit::benchmark instead"});
  std::fflush(nullptr);
  std::_Exit(3);
}

/// The mangled name of State's constructor lists what a State holds, and names the standard library.
Library find_library() {
  spare_children();
  const auto has_constructor = [](const std::string& parameters) {
    return next<void()>((CATKIT_STATE "C1E" + parameters).c_str()) != nullptr;
  };
  if (has_constructor("lRKSt6vectorIlSaIlEEiiPNS_8internal11ThreadTimerEPNS6_13ThreadManagerE"
                      "PNS6_23PerfCountersMeasurementE") &&
      next<void()>("_ZN9benchmark22RunSpecifiedBenchmarksE" CATKIT_STRING) != nullptr) {
    return library_with<StateLayout<bool, NoName>, const char*>(CATKIT_STATE "8SetLabelEPKc",
                                                                CATKIT_STATE "13SkipWithErrorEPKc");
  }
  for (const std::string profiler : {"", "PNS_15ProfilerManagerE"}) {
    if (has_constructor(CATKIT_STRING "lRKSt6vectorIlSaIlEEiiPNS_8internal11ThreadTimerE"
                                      "PNSC_13ThreadManagerEPNSC_23PerfCountersMeasurementE" +
                        profiler)) {
      return library_with<StateLayout<unsigned, std::string>, const std::string&>(
          CATKIT_STATE "8SetLabelERK" CATKIT_STRING, CATKIT_STATE "13SkipWithErrorERK" CATKIT_STRING);
    }
  }
  refuse_library();
}

const Library& library() {
  static const Library found = find_library();
  return found;
}

void* register_and_watch(const char* symbol, void* benchmark) {
  auto* const real_register = next<void*(void*)>(symbol);
  if (real_register == nullptr) refuse_library();
  return watch(real_register(benchmark));
}

}  // namespace

void on_start(void* state) { start(library(), state, __builtin_return_address(0)); }
void on_finish(void* state) { finish(library(), state); }
void on_pause(void* state) { pause(library(), state); }
void on_resume(void* state) { resume(library(), state); }
void on_label(void* state, const char* label) { set_label(library(), state, label); }
void on_label(void* state, const std::string& label) { set_label(library(), state, label.c_str()); }
double on_variation(const std::vector<double>& values) { return variation(values.data(), values.size()); }

#define CATKIT_WATCH(name, symbol)   \
  void* name(void*) __asm__(symbol); \
  void* name(void* benchmark) { return register_and_watch(symbol, benchmark); }
CATKIT_REGISTRATIONS(CATKIT_WATCH)

}  // namespace catkit::hooks::preloaded
