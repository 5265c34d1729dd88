// Plain values as bytes, for the way from a child process to its parent.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace catkit {

template <typename T>
requires std::is_trivially_copyable_v<T> std::string pack(const std::vector<T>& values) {
  const std::size_t count = values.size();
  std::string bytes(reinterpret_cast<const char*>(&count), sizeof count);
  return bytes.append(reinterpret_cast<const char*>(values.data()), count * sizeof(T));
}

/// Takes one packed list off the front of `bytes`.
template <typename T>
std::vector<T> unpack(std::string_view& bytes) {
  std::size_t count = 0;
  bytes.copy(reinterpret_cast<char*>(&count), sizeof count);
  std::vector<T> values(count);
  bytes.remove_prefix(sizeof count +
                      bytes.copy(reinterpret_cast<char*>(values.data()), count * sizeof(T), sizeof count));
  return values;
}

}  // namespace catkit
