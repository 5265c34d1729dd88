#include "catkit/harness/papi/sde_collections.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "catkit/components/sde/slots.hpp"

namespace catkit::papi {
namespace {

using sde::sample_mutex;

template <typename Number>
Number number_at(const void* address) {
  Number number{};
  std::memcpy(&number, address, sizeof number);
  return number;
}

template <typename Number>
int compare_numbers(const void* a, const void* b) {
  const auto first = number_at<Number>(a);
  const auto second = number_at<Number>(b);
  return first < second ? -1 : first > second ? 1 : 0;
}

void* copy_for_caller(std::string_view bytes) {
  void* copy = bytes.empty() ? nullptr : std::malloc(bytes.size());
  return copy != nullptr ? std::memcpy(copy, bytes.data(), bytes.size()) : nullptr;
}

}  // namespace

int type_compared_by(CompareSamples compare, std::size_t size) {
  const struct {
    CompareSamples function;
    const char* name;
    std::size_t size;
    int type;
  } known[] = {
      {papi_sde_compare_long_long, "papi_sde_compare_long_long", sizeof(long long), PAPI_SDE_long_long},
      {papi_sde_compare_int, "papi_sde_compare_int", sizeof(int), PAPI_SDE_int},
      {papi_sde_compare_double, "papi_sde_compare_double", sizeof(double), PAPI_SDE_double},
      {papi_sde_compare_float, "papi_sde_compare_float", sizeof(float), PAPI_SDE_float}};
  for (const auto& entry : known) {
    if (compare == nullptr || size != entry.size) continue;
    // In a program that is not position-independent, a function's address is that of the program's own stub.
    if (compare == entry.function || reinterpret_cast<void*>(compare) == ::dlsym(RTLD_DEFAULT, entry.name))
      return entry.type;
  }
  return -1;
}

Value sde_number(int type, const void* address, EventKind kind) {
  if (type == PAPI_SDE_long_long) return sde::value_of(number_at<long long>(address), kind);
  if (type == PAPI_SDE_int) return sde::value_of(number_at<int>(address), kind);
  if (type == PAPI_SDE_double) return sde::value_of(number_at<double>(address), kind);
  if (type == PAPI_SDE_float) return sde::value_of(number_at<float>(address), kind);
  return Value::missing(Status::unsupported);
}

void SampleLog::renew(std::size_t sample_size, CompareSamples compare, int type) {
  const std::scoped_lock lock(sample_mutex);
  bytes_.clear();
  sample_size_ = sample_size;
  compare_ = compare;
  type_ = type;
}

void SampleLog::clear() {
  const std::scoped_lock lock(sample_mutex);
  std::string().swap(bytes_);
}

Value SampleLog::add(std::string_view sample) {
  const std::scoped_lock lock(sample_mutex);
  bytes_ += sample;
  return sde_number(type_, sample.data(), EventKind::gauge);
}

std::int64_t SampleLog::count() const {
  const std::scoped_lock lock(sample_mutex);
  return static_cast<std::int64_t>(bytes_.size() / sample_size_);
}

void* SampleLog::copy() const {
  const std::scoped_lock lock(sample_mutex);
  return copy_for_caller(bytes_);
}

std::string SampleLog::sample_at(int percent) const {
  std::unique_lock lock(sample_mutex);
  auto sorted = bytes_;
  const auto size = sample_size_;
  const auto compare = compare_;
  lock.unlock();
  const auto count = sorted.size() / size;
  if (count == 0 || compare == nullptr) return "";
  // Unlike std::nth_element, qsort stays in bounds when the order is not a strict one, as with a NaN.
  std::qsort(sorted.data(), count, size, compare);
  return sorted.substr(std::min(count * percent / 100, count - 1) * size, size);
}

void* SampleLog::copy_of_quantile(int percent) const { return copy_for_caller(sample_at(percent)); }

Value SampleLog::quantile(int percent) const {
  const auto sample = sample_at(percent);
  return sample.empty() ? Value::of_no_samples(EventKind::gauge)
                        : sde_number(type_, sample.data(), EventKind::gauge);
}

void CountingSet::insert(std::string_view element, std::size_t key_size, std::uint32_t type_id) {
  const std::scoped_lock lock(sample_mutex);
  auto& known = elements_[{type_id, std::string(element.substr(0, key_size))}];
  if (known.count++ == 0) known.bytes = element;
}

void CountingSet::remove(std::string_view key, std::uint32_t type_id) {
  const std::scoped_lock lock(sample_mutex);
  const auto known = elements_.find({type_id, std::string(key)});
  if (known != elements_.end() && --known->second.count == 0) elements_.erase(known);
}

void CountingSet::clear() {
  const std::scoped_lock lock(sample_mutex);
  elements_.clear();
}

std::int64_t CountingSet::distinct() const {
  const std::scoped_lock lock(sample_mutex);
  return static_cast<std::int64_t>(elements_.size());
}

cset_list_object_t* CountingSet::copy() const {
  const std::scoped_lock lock(sample_mutex);
  cset_list_object_t* head = nullptr;
  for (const auto& [key, element] : elements_) {
    auto* node = static_cast<cset_list_object_t*>(std::malloc(sizeof *head));
    if (node == nullptr) throw std::bad_alloc();
    *node = {element.count, key.first, element.bytes.size(), copy_for_caller(element.bytes), head};
    head = node;
  }
  return head;
}

extern "C" {

int papi_sde_compare_long_long(const void* a, const void* b) { return compare_numbers<long long>(a, b); }
int papi_sde_compare_int(const void* a, const void* b) { return compare_numbers<int>(a, b); }
int papi_sde_compare_double(const void* a, const void* b) { return compare_numbers<double>(a, b); }
int papi_sde_compare_float(const void* a, const void* b) { return compare_numbers<float>(a, b); }
}

}  // namespace catkit::papi
