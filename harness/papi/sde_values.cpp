#include "catkit/harness/papi/sde_values.hpp"

#include <cstdlib>
#include <cstring>

#include "catkit/harness/papi/sde_entries.hpp"

namespace catkit::papi {
namespace {

void* copy_for_caller(std::string_view bytes) {
  void* copy = bytes.empty() ? nullptr : std::malloc(bytes.size());
  return copy != nullptr ? std::memcpy(copy, bytes.data(), bytes.size()) : nullptr;
}

cset_list_object_t* list_for_caller(const std::vector<CountedElement>& elements) {
  cset_list_object_t* head = nullptr;
  for (const auto& [type_id, bytes, count] : elements) {
    auto* node = static_cast<cset_list_object_t*>(std::malloc(sizeof *head));
    if (node == nullptr) return nullptr;
    *node = {count, type_id, bytes.size(), copy_for_caller(bytes), head};
    head = node;
  }
  return head;
}

}  // namespace

std::optional<long long> SdeReading::hand_over() const {
  if (samples) return reinterpret_cast<long long>(copy_for_caller(*samples));
  if (elements) return reinterpret_cast<long long>(list_for_caller(*elements));
  return since_reset;
}

SdeReading read_sde(std::string_view event, std::uint64_t resets_seen, const Value& value) noexcept try {
  using enum SdeEntry::Type;
  const std::scoped_lock lock(sde_mutex);
  const auto* entry = registered_entry(event);
  if (entry == nullptr || value.status() == Status::unreadable) return {};
  if (entry->type == recorder) return {.samples = entry->samples.bytes()};
  if (entry->type == quartile) return {.samples = entry->quartile_of->sample_after(entry->quarters)};
  if (entry->type == counting_set) return {.elements = entry->elements.list()};
  if (entry->type == counter && entry->resets != resets_seen && value.kind() == EventKind::counter)
    return {.since_reset = entry->since_reset()};
  return {};
} catch (const std::bad_alloc&) {
  return {.samples = ""};
}

std::uint64_t zero_sde(std::string_view event) {
  const std::scoped_lock lock(sde_mutex);
  const auto found = sde_tables().entries.find(event);
  if (found == sde_tables().entries.end()) return 0;
  found->second.elements.clear();
  return found->second.resets;
}

bool is_sde_writable(std::string_view event) {
  const std::scoped_lock lock(sde_mutex);
  const auto* entry = registered_entry(event);
  return entry != nullptr && entry->writable != nullptr;
}

void write_sde(std::string_view event, long long bits) {
  const std::scoped_lock lock(sde_mutex);
  const auto* entry = registered_entry(event);
  if (entry == nullptr || entry->writable == nullptr) return;
  with_number_type(entry->number_type, [&]<typename Number>(Number*) {
    auto number = std::is_integral_v<Number> ? static_cast<Number>(bits)
                                             : static_cast<Number>(std::bit_cast<double>(bits));
    __atomic_store(static_cast<Number*>(entry->writable), &number, __ATOMIC_RELAXED);
  });
}

}  // namespace catkit::papi
