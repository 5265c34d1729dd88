// Objects that are never destroyed, and objects that stay where they were made.
#pragma once

namespace catkit {

/// The process's one `T`, made at the first call and never destroyed: reports at exit, static event sets and
/// threads that are still counting use it after static destructors have begun to run.
template <typename T>
T& lasting() {
  static auto* const only = new T;
  return *only;
}

/// A base for a class that can be neither copied nor moved, such as a guard of a scope.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
};

}  // namespace catkit
