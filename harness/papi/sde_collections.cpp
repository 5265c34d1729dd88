#include "catkit/harness/papi/sde_collections.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "catkit/base/text.hpp"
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
  ++version_;
  sample_size_ = sample_size;
  compare_ = compare;
  type_ = type;
}

void SampleLog::clear() {
  const std::scoped_lock lock(sample_mutex);
  std::string().swap(bytes_);
  ++version_;
}

Value SampleLog::add(std::string_view sample) {
  const std::scoped_lock lock(sample_mutex);
  bytes_ += sample;
  ++version_;
  return sde_number(type_, sample.data(), EventKind::gauge);
}

std::int64_t SampleLog::count() const {
  const std::scoped_lock lock(sample_mutex);
  return static_cast<std::int64_t>(bytes_.size() / sample_size_);
}

std::string SampleLog::bytes() const {
  const std::scoped_lock lock(sample_mutex);
  return bytes_;
}

std::string SampleLog::sample_after(int quarters) const {
  std::unique_lock lock(sample_mutex);
  if (bytes_.empty() || compare_ == nullptr) return "";
  if (quartiles_version_ == version_) return quartiles_[quarters];
  auto sorted = bytes_;
  const auto size = sample_size_;
  const auto compare = compare_;
  const auto version = version_;
  const auto count = sorted.size() / size;
  lock.unlock();
  // Unlike std::nth_element, qsort stays in bounds when the order is not a strict one, as with a NaN.
  std::qsort(sorted.data(), count, size, compare);
  lock.lock();
  for (std::size_t i = 0; i < quartiles_.size(); ++i)
    quartiles_[i] = sorted.substr(std::min(count * i / 4, count - 1) * size, size);
  quartiles_version_ = version;
  return quartiles_[quarters];
}

Value SampleLog::number_after(int quarters) const {
  const auto sample = sample_after(quarters);
  return sample.empty() ? Value::of_no_samples(EventKind::gauge)
                        : sde_number(type_, sample.data(), EventKind::gauge);
}

void CountingSet::insert(std::string_view element, std::size_t key_size, std::uint32_t type_id) {
  const std::scoped_lock lock(sample_mutex);
  auto& known = elements_[{type_id, std::string(element.substr(0, key_size))}];
  if (known.count++ == 0) known = {type_id, std::string(element), 1};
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

std::vector<CountedElement> CountingSet::list() const {
  const std::scoped_lock lock(sample_mutex);
  return transformed(elements_, [](const auto& entry) { return entry.second; });
}

extern "C" {

int papi_sde_compare_long_long(const void* a, const void* b) { return compare_numbers<long long>(a, b); }
int papi_sde_compare_int(const void* a, const void* b) { return compare_numbers<int>(a, b); }
int papi_sde_compare_double(const void* a, const void* b) { return compare_numbers<double>(a, b); }
int papi_sde_compare_float(const void* a, const void* b) { return compare_numbers<float>(a, b); }
}

}  // namespace catkit::papi
