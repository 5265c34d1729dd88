// What PAPI's recorders and counting sets store. Any thread may use one.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "catkit/components/value.hpp"
#include "catkit/harness/papi/include/sde_lib.h"

namespace catkit::papi {

using CompareSamples = int (*)(const void*, const void*);

/// The number at an address as a value; unsupported unless the type is one of PAPI_SDE_long_long and its kin.
Value sde_number(int type, const void* address, EventKind kind);
/// The type that one of sde_lib.h's own comparisons is for, or -1. It calls the dynamic linker, so hold no
/// lock.
int type_compared_by(CompareSamples compare, std::size_t size);

class SampleLog {
 public:
  /// Empties it, for samples of another type.
  void renew(std::size_t sample_size, CompareSamples compare, int type);
  void clear();
  /// Returns the sample as a number, if its type is known.
  Value add(std::string_view sample);

  [[nodiscard]] std::size_t sample_size() const { return sample_size_; }
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] std::string bytes() const;
  /// The sample that 0 to 4 quarters of them come before; empty if there is none.
  [[nodiscard]] std::string sample_after(int quarters) const;
  [[nodiscard]] Value number_after(int quarters) const;

 private:
  std::size_t sample_size_ = 1;
  CompareSamples compare_ = nullptr;
  int type_ = -1;
  std::string bytes_;
  std::uint64_t version_ = 0;  ///< grows with each change

  /// Kept, so that a set's five quartiles take one sort.
  mutable std::array<std::string, 5> quartiles_;
  mutable std::uint64_t quartiles_version_ = 0;
};

struct CountedElement {
  std::uint32_t type_id = 0;
  std::string bytes;
  std::uint32_t count = 0;
};

class CountingSet {
 public:
  void insert(std::string_view element, std::size_t key_size, std::uint32_t type_id);
  void remove(std::string_view key, std::uint32_t type_id);
  void clear();

  [[nodiscard]] std::int64_t distinct() const;
  [[nodiscard]] std::vector<CountedElement> list() const;

 private:
  std::map<std::pair<std::uint32_t, std::string>, CountedElement> elements_;
};

}  // namespace catkit::papi
