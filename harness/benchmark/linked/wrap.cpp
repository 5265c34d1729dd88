// The hooks that the linker's --wrap calls. Each program that links catkit::benchmark compiles this file, so
// that it sees the State of that program's Google Benchmark. It keeps to C++11.
#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

#include "catkit/harness/benchmark/hooks.hpp"

// Weak, since several targets in one link may each compile this file. Not hidden, since GNU ld would then
// refuse any shared library that calls the functions itself.
#define CATKIT_HOOK __attribute__((weak, used, noinline, visibility("protected")))

namespace catkit {
namespace hooks {
namespace linked {

void real_start(void*) __asm__("__real__ZN9benchmark5State16StartKeepRunningEv");
void real_finish(void*) __asm__("__real__ZN9benchmark5State17FinishKeepRunningEv");
void real_pause(void*) __asm__("__real__ZN9benchmark5State11PauseTimingEv");
void real_resume(void*) __asm__("__real__ZN9benchmark5State12ResumeTimingEv");
CATKIT_HOOK void on_start(void* state) __asm__("__wrap__ZN9benchmark5State16StartKeepRunningEv");
CATKIT_HOOK void on_finish(void* state) __asm__("__wrap__ZN9benchmark5State17FinishKeepRunningEv");
CATKIT_HOOK void on_pause(void* state) __asm__("__wrap__ZN9benchmark5State11PauseTimingEv");
CATKIT_HOOK void on_resume(void* state) __asm__("__wrap__ZN9benchmark5State12ResumeTimingEv");

// SetLabel takes a C string up to release 1.7, and a std::string from 1.8.
#define CATKIT_SET_LABEL "_ZN9benchmark5State8SetLabelE"
#if defined(_LIBCPP_ABI_VERSION) && _LIBCPP_ABI_VERSION == 1
#define CATKIT_STRING "RKNSt3__112basic_stringIcNS1_11char_traitsIcEENS1_9allocatorIcEEEE"
#else
#define CATKIT_STRING "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#endif
void real_label(void*, const char*) __asm__("__real_" CATKIT_SET_LABEL "PKc");
void real_label(void*, const std::string&) __asm__("__real_" CATKIT_SET_LABEL CATKIT_STRING);
CATKIT_HOOK void on_label(void* state, const char* label) __asm__("__wrap_" CATKIT_SET_LABEL "PKc");
CATKIT_HOOK void on_label(void* state,
                          const std::string& label) __asm__("__wrap_" CATKIT_SET_LABEL CATKIT_STRING);

// A static library's use of it is wrapped, and a shared library's is interposed.
CATKIT_HOOK double on_variation(const std::vector<double>& values) __asm__("__wrap_" CATKIT_VARIATION);
__attribute__((weak, used, visibility("default"))) double as_variation(
    const std::vector<double>& values) __asm__(CATKIT_VARIATION);

#define CATKIT_WATCH(name, symbol)                                          \
  __attribute__((weak)) void* real_##name(void*) __asm__("__real_" symbol); \
  CATKIT_HOOK void* name(void*) __asm__("__wrap_" symbol);                  \
  void* name(void* benchmark) { return watch(real_##name(benchmark)); }
CATKIT_REGISTRATIONS(CATKIT_WATCH)

namespace {

using ::benchmark::State;

State& state_at(void* state) { return *static_cast<State*>(state); }

template <typename Release>
auto label_for(Release& state, const char* label, int) -> decltype(void(state.skipped())) {
#if _GLIBCXX_USE_CXX11_ABI || (defined(_LIBCPP_ABI_VERSION) && _LIBCPP_ABI_VERSION == 1)
  real_label(&state, std::string(label));
#else
  state.SetLabel(label);
#endif
}
template <typename Release>
void label_for(Release& state, const char* label, long) {
  real_label(&state, label);
}

// An explicit instantiation may name a private member, and so hand out its address.
template <int>
struct Field {};
void* address_of(State&, Field<0>);
void* address_of(State&, Field<1>);
void* address_of(State&, Field<2>);
void* address_of(State&, Field<3>);
template <int Number, typename Pointer, Pointer Member>
struct Opened {
  friend void* address_of(State& state, Field<Number>) {
    return const_cast<void*>(static_cast<const void*>(&(state.*Member)));
  }
};
template struct Opened<0, decltype(&State::started_), &State::started_>;
template struct Opened<1, decltype(&State::timer_), &State::timer_>;
template struct Opened<2, decltype(&State::perf_counters_measurement_), &State::perf_counters_measurement_>;
template struct Opened<3, decltype(&State::range_), &State::range_>;

StateView view(void* address) {
  State& state = state_at(address);
  const auto& arguments = *static_cast<std::vector<std::int64_t>*>(address_of(state, Field<3>()));
  return {static_cast<std::int64_t>(state.max_iterations),
          static_cast<std::int64_t>(state.iterations()),
          state.threads(),
          was_skipped(state, 0),
          static_cast<bool*>(address_of(state, Field<0>())),
          address_of(state, Field<1>()),
          address_of(state, Field<2>()),
          arguments.data(),
          arguments.size()};
}

void set_counter(void* state, const char* name, double value) { state_at(state).counters[name] = value; }
bool has_counter(void* state, const char* name) { return state_at(state).counters.count(name) != 0; }
bool counter_is(void* state, const char* name, double value) {
  const auto& counter = state_at(state).counters[name];
  return counter.flags == ::benchmark::Counter::kDefaults && std::equal_to<double>()(counter.value, value);
}
void label_state(void* state, const char* label) { label_for(state_at(state), label, 0); }
void skip_with_error(void* state, const char* message) { state_at(state).SkipWithError(message); }

const Library wrapped = {sizeof(State),
                         view,
                         set_counter,
                         has_counter,
                         real_start,
                         real_finish,
                         real_pause,
                         real_resume,
                         label_state,
                         skip_with_error,
                         call_in_turn<on_start, on_finish>,
                         call_in_turn<on_resume, on_pause>,
                         counter_is};

__attribute__((constructor)) void announce_module() { announce(&wrapped); }

}  // namespace

void on_start(void* state) { start(wrapped, state, __builtin_return_address(0)); }
void on_finish(void* state) { finish(wrapped, state); }
void on_pause(void* state) { pause(wrapped, state); }
void on_resume(void* state) { resume(wrapped, state); }
void on_label(void* state, const char* label) { set_label(wrapped, state, label); }
void on_label(void* state, const std::string& label) { set_label(wrapped, state, label.c_str()); }
double on_variation(const std::vector<double>& values) { return variation(values.data(), values.size()); }
double as_variation(const std::vector<double>& values) { return on_variation(values); }

}  // namespace linked
}  // namespace hooks
}  // namespace catkit
