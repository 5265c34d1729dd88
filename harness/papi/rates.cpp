// The calls that keep an event set for the caller, one per thread: rates, and PAPI 5's counter arrays.
#include <array>

#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/papi/codes.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

struct Moment {
  std::chrono::nanoseconds real{};
  std::chrono::nanoseconds cpu{};
  std::array<long long, 3> counts{};
};

enum class Running : std::uint8_t { nothing, rate, array };

struct OwnSet {
  Set set;
  Running purpose;
  Moment first;
  Moment last;
};
/// Null until a start. It has no destructor, so that exit handlers can still read it.
thread_local OwnSet* own_set = nullptr;

Running running() {
  if (own_set == nullptr || !own_set->set.events.running()) return Running::nothing;
  return own_set->purpose;
}

void start_own_set(std::span<const int> events, Running purpose) {
  initialise_for_this_thread();
  stop_rates();
  OwnSet fresh{.purpose = purpose};
  for (const int event : events) fresh.set.add(event);
  own_set = new OwnSet(std::move(fresh));
  own_set->set.restart();
  own_set->set.events.start();
  own_set->first = own_set->last = {real_time(), thread_time()};
}

/// What lies between the last call and this one. Other events than the last call's start from nothing.
Moment next_interval(std::span<const int> events) {
  require(running() != Running::array, PAPI_EINVAL, "call PAPI_stop_counters first");
  if (running() == Running::nothing || !std::ranges::equal(own_set->set.members, events, {}, &Member::code)) {
    start_own_set(events, Running::rate);
    return {};
  }
  auto& set = own_set->set;
  Moment interval;
  require(set.store(set.events.lap(), interval.counts.data()) == PAPI_OK, PAPI_ECLOST,
          "the rate's events were not counted");
  auto& last = own_set->last;
  interval.real = real_time() - last.real;
  interval.cpu = thread_time() - last.cpu;
  last.real += interval.real;
  last.cpu += interval.cpu;
  last.counts[0] += interval.counts[0];
  return interval;
}

float ratio(long long count, double per) {
  return per > 0 ? static_cast<float>(static_cast<double>(count) / per) : 0;
}

void put_seconds(const Moment& interval, float* real, float* cpu) {
  *real = std::chrono::duration<float>(interval.real).count();
  *cpu = std::chrono::duration<float>(interval.cpu).count();
}

int millions_per_second(int event, std::initializer_list<int> allowed, float* real, float* cpu,
                        long long* count, float* rate) {
  return guarded([&] {
    require_pointers(real, cpu, count, rate);
    require(std::ranges::count(allowed, event) != 0, PAPI_ENOEVNT, "that preset is not one for this rate");
    const auto interval = next_interval({&event, 1});
    put_seconds(interval, real, cpu);
    *count = interval.counts[0];
    *rate = ratio(*count, std::chrono::duration<double, std::micro>(interval.cpu).count());
  });
}

int millions_with_totals(int event, float* real, float* cpu, long long* count, float* rate) {
  const int status = millions_per_second(event, {event}, real, cpu, count, rate);
  if (status != PAPI_OK) return status;
  put_seconds({own_set->last.real - own_set->first.real, own_set->last.cpu - own_set->first.cpu}, real, cpu);
  *count = own_set->last.counts[0];
  return PAPI_OK;
}

Set& running_array(const long long* values, int number) {
  require(running() == Running::array, PAPI_EINVAL, "call PAPI_start_counters first");
  auto& set = own_set->set;
  require(values != nullptr && number >= static_cast<int>(set.members.size()), PAPI_EINVAL,
          "the array has no room for every event");
  return set;
}

}  // namespace

bool stop_rates() {
  const bool was_running = running() != Running::nothing;
  delete std::exchange(own_set, nullptr);
  return was_running;
}

extern "C" {

int PAPI_flips_rate(int event, float* real_seconds, float* cpu_seconds, long long* instructions,
                    float* mflips) {
  return millions_per_second(event, {PAPI_FP_INS, PAPI_VEC_SP, PAPI_VEC_DP}, real_seconds, cpu_seconds,
                             instructions, mflips);
}

int PAPI_flops_rate(int event, float* real_seconds, float* cpu_seconds, long long* operations,
                    float* mflops) {
  return millions_per_second(event, {PAPI_FP_OPS, PAPI_SP_OPS, PAPI_DP_OPS}, real_seconds, cpu_seconds,
                             operations, mflops);
}

int PAPI_flips(float* real_seconds, float* cpu_seconds, long long* instructions, float* mflips) {
  return millions_with_totals(PAPI_FP_INS, real_seconds, cpu_seconds, instructions, mflips);
}

int PAPI_flops(float* real_seconds, float* cpu_seconds, long long* operations, float* mflops) {
  return millions_with_totals(PAPI_FP_OPS, real_seconds, cpu_seconds, operations, mflops);
}

int PAPI_ipc(float* real_seconds, float* cpu_seconds, long long* instructions, float* ipc) {
  return guarded([&] {
    require_pointers(real_seconds, cpu_seconds, instructions, ipc);
    const auto interval = next_interval(std::array{PAPI_TOT_INS, PAPI_TOT_CYC});
    put_seconds(interval, real_seconds, cpu_seconds);
    *instructions = interval.counts[0];
    *ipc = ratio(*instructions, static_cast<double>(interval.counts[1]));
  });
}

int PAPI_epc(int event, float* real_seconds, float* cpu_seconds, long long* reference_cycles,
             long long* cycles, long long* count, float* per_cycle) {
  return guarded([&] {
    require_pointers(real_seconds, cpu_seconds, reference_cycles, cycles, count, per_cycle);
    initialise();
    const bool reference = is_available(PAPI_REF_CYC);
    const std::array events{event != 0 ? event : PAPI_TOT_INS, PAPI_TOT_CYC, PAPI_REF_CYC};
    const auto interval = next_interval(std::span(events).first(reference ? 3 : 2));
    put_seconds(interval, real_seconds, cpu_seconds);
    *count = interval.counts[0];
    *cycles = interval.counts[1];
    *reference_cycles = reference ? interval.counts[2] : not_counted;
    *per_cycle = ratio(*count, static_cast<double>(*cycles));
  });
}

int PAPI_rate_stop() {
  return guarded(
      [] { require(running() == Running::rate && stop_rates(), PAPI_ENOEVNT, "no rate is running"); });
}

int PAPI_num_counters() {
  return guarded([] {
    initialise();
    return PAPI_num_hwctrs();
  });
}

int PAPI_start_counters(int* events, int number) {
  return guarded([&] {
    require(events != nullptr && number > 0, PAPI_EINVAL, "there are no events");
    require(running() == Running::nothing, PAPI_EINVAL, "call PAPI_stop_counters first");
    start_own_set(std::span(events, number), Running::array);
  });
}

int PAPI_read_counters(long long* values, int number) {
  return guarded([&] {
    auto& set = running_array(values, number);
    const int status = set.store(set.events.lap(), values);
    set.restart();
    return status;
  });
}

int PAPI_accum_counters(long long* values, int number) {
  return guarded([&] { return running_array(values, number).accumulate(values); });
}

int PAPI_stop_counters(long long* values, int number) {
  return guarded([&] {
    require(running() != Running::nothing, PAPI_ENOTRUN, "no counters are running");
    int status = PAPI_OK;
    if (running() == Running::array && values != nullptr) {
      auto& set = running_array(values, number);
      status = set.store(set.stop(), values);
    }
    stop_rates();
    return status;
  });
}
}

}  // namespace catkit::papi
