#include "catkit/base/vendor_library.hpp"

#include <dlfcn.h>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"

namespace catkit {

VendorLibrary::VendorLibrary(const std::vector<std::string>& files, const std::string& remedy) {
  std::string cause;
  for (const auto& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      file_ = file;
      return;
    }
    const char* error = dlerror();
    if (cause.empty()) cause = error;
  }
  check_descriptors(files.front());
  throw Unavailable(cause + "; " + remedy);
}

bool VendorLibrary::has(const char* function) const { return dlsym(handle_, function) != nullptr; }

void* VendorLibrary::address(const char* function) const {
  void* found = dlsym(handle_, function);
  if (found == nullptr) throw Unavailable(file_ + " is too old: it has no " + function);
  return found;
}

}  // namespace catkit
