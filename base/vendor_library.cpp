#include "catkit/base/vendor_library.hpp"

#include <dlfcn.h>
#include <sys/resource.h>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"

namespace catkit {

void* load_library(const char* file, std::string* cause) {
  void* handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (handle != nullptr) return handle;
  const std::string error = dlerror();
  check_descriptors(file);
  // The loader gives no errno, and says the same of a file system that is mounted noexec.
  const auto limited = [](auto resource) {
    rlimit limit{};
    return ::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  };
  const bool unmapped =
      error.find("failed to map") != std::string::npos || error.find("cannot map") != std::string::npos;
  if (unmapped && (limited(RLIMIT_AS) || limited(RLIMIT_DATA))) throw std::bad_alloc();
  if (cause != nullptr && cause->empty()) *cause = error;
  return nullptr;
}

VendorLibrary::VendorLibrary(const std::vector<std::string>& files, const std::string& remedy) {
  std::string cause;
  for (const auto& file : files) {
    handle_ = load_library(file.c_str(), &cause);
    if (handle_ != nullptr) {
      file_ = file;
      return;
    }
  }
  throw Unavailable(cause + "; " + remedy);
}

bool VendorLibrary::has(const char* function) const { return dlsym(handle_, function) != nullptr; }

void* VendorLibrary::address(const char* function) const {
  void* found = dlsym(handle_, function);
  if (found == nullptr) throw Unavailable(file_ + " is too old: it has no " + function);
  return found;
}

}  // namespace catkit
