// Overflow handlers, and profiles in the caller's own buckets.
#include <limits>

#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

constexpr int bits_in_vector = 64;

void sample(Set& set, int event, int threshold, int kind, OverflowCallback callback) {
  set.require_assigned();
  set.require_stopped();
  const auto position = set.position_of(event);
  require(position < set.members.size(), PAPI_ENOEVNT, "the set does not have that event");
  require(threshold >= 0, PAPI_EINVAL, "the threshold is negative");
  auto& sampling = set.members[position].sampling;
  require(threshold > 0 || sampling != 0, PAPI_EINVAL, "that event has no threshold to end");
  require(position < bits_in_vector && set.events.selection().native_of(position), PAPI_EINVAL,
          "only the first 64 events of a set can overflow, and none that is derived from several");
  set.reconfigure([&] { set.events.on_overflow(position, threshold, std::move(callback)); });
  sampling = threshold > 0 ? kind : 0;
}

/// A full bucket stays full, where wrapping would make the hottest address look cold.
template <typename Bucket>
void count_address(const std::vector<PAPI_sprofil_t>& ranges, std::uintptr_t address) {
  Bucket* chosen = nullptr;
  std::uintptr_t nearest = 0;
  for (const auto& range : ranges) {
    const auto first = reinterpret_cast<std::uintptr_t>(range.pr_off);
    auto* const buckets = static_cast<Bucket*>(range.pr_base);
    std::uint64_t scaled = 0;
    if (first == 0 && range.pr_scale == 2) {
      if (chosen == nullptr) chosen = buckets;
    } else if (address >= first && first >= nearest &&
               !__builtin_mul_overflow(address - first, range.pr_scale, &scaled) &&
               (scaled >> 17) < range.pr_size / sizeof(Bucket)) {
      chosen = buckets + (scaled >> 17);
      nearest = first;
    }
  }
  if (chosen == nullptr) return;
  // Several threads may share the buckets.
  const std::atomic_ref bucket(*chosen);
  auto count = bucket.load(std::memory_order_relaxed);
  while (count != std::numeric_limits<Bucket>::max() &&
         !bucket.compare_exchange_weak(count, count + 1, std::memory_order_relaxed)) {
  }
}

OverflowCallback profiler(const PAPI_sprofil_t* given, int number, int flags) {
  require(given != nullptr && number > 0, PAPI_EINVAL, "there are no ranges");
  std::vector ranges(given, given + number);
  for (const auto& range : ranges) require_pointers(range.pr_base);
  require((flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR)) == 0, PAPI_ENOSUPP,
          "event address registers are Itanium's");
  const int width = flags & PAPI_PROFIL_BUCKETS;
  require(flags >= 0 && flags < PAPI_PROFIL_DATA_EAR && (width & (width - 1)) == 0, PAPI_EINVAL,
          "the flags are unknown, or name two bucket sizes");
  auto* const count = width == PAPI_PROFIL_BUCKET_64   ? count_address<std::uint64_t>
                      : width == PAPI_PROFIL_BUCKET_32 ? count_address<std::uint32_t>
                                                       : count_address<std::uint16_t>;
  return [count, ranges = std::move(ranges)](const Overflow& overflow) { count(ranges, overflow.address); };
}

}  // namespace

extern "C" {

int PAPI_overflow(int set, int event, int threshold, int, PAPI_overflow_handler_t handler) {
  return guarded([&] {
    auto& own = set_of(set);
    if (threshold > 0) require_pointers(handler);
    // The position is looked up each time, since removing another event moves this one.
    sample(own, event, threshold, PAPI_OVERFLOWING, [=, &own](const Overflow& overflow) {
      handler(set, reinterpret_cast<void*>(overflow.address), 1LL << own.position_of(event),
              overflow.context);
    });
  });
}

int PAPI_get_overflow_event_index(int set, long long vector, int* indices, int* number) {
  return guarded([&] {
    require_pointers(indices, number);
    require(vector != 0 && *number > 0, PAPI_EINVAL, "the vector is empty, or there is no room");
    const int size = std::min(static_cast<int>(set_of(set).members.size()), bits_in_vector);
    require(size > 0, PAPI_EINVAL, "the event set is empty");
    int found = 0;
    for (int i = 0; i < size && found < *number; ++i) {
      if ((vector >> i & 1) != 0) indices[found++] = i;
    }
    *number = found;
  });
}

int PAPI_sprofil(PAPI_sprofil_t* ranges, int number, int set, int event, int threshold, int flags) {
  return guarded([&] {
    auto& own = set_of(set);
    sample(own, event, threshold, PAPI_PROFILING | PAPI_OVERFLOWING,
           threshold > 0 ? profiler(ranges, number, flags) : nullptr);
  });
}

int PAPI_profil(void* buckets, unsigned bytes, vptr_t offset, unsigned scale, int set, int event,
                int threshold, int flags) {
  PAPI_sprofil_t range{buckets, bytes, offset, scale};
  return PAPI_sprofil(&range, 1, set, event, threshold, flags);
}
}

}  // namespace catkit::papi
