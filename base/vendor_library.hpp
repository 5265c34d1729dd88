// A vendor's shared library, loaded at run time so that one binary serves machines with and without it.
#pragma once

#include <string>
#include <vector>

namespace catkit {

/// dlopen's handle. On failure null, and the loader's message goes to `cause` if that is empty. Throws
/// std::bad_alloc for a library that is there, but does not fit in the memory that this process may use.
void* load_library(const char* file, std::string* cause = nullptr);

/// Never unloaded: GPU libraries leave threads and exit handlers behind.
class VendorLibrary {
 public:
  /// Loads the first of `files` that the dynamic linker finds. Throws Unavailable, ending with `remedy`.
  VendorLibrary(const std::vector<std::string>& files, const std::string& remedy);

  [[nodiscard]] bool has(const char* function) const;

  /// Calls a C function that returns an int-sized status. Each argument must have its parameter's exact type.
  /// Throws Unavailable if the library lacks the function.
  template <typename... Arguments>
  int call(const char* function, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(address(function))(arguments...);
  }

  [[nodiscard]] void* address(const char* function) const;

 private:
  void* handle_ = nullptr;
  std::string file_;
};

}  // namespace catkit
