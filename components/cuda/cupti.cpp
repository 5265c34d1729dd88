#include "catkit/components/cuda/cupti.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "catkit/base/user_text.hpp"

namespace catkit::cuda::cupti {

const VendorLibrary& library() {
  static const auto loaded = [] {
    std::vector<std::string> files{"libcupti.so.13", "libcupti.so.12"};
    if (const std::string chosen(setting("CATKIT_CUPTI")); !chosen.empty()) {
      files = {chosen};
    } else if (::dlsym(RTLD_DEFAULT, "__asan_init") != nullptr ||
               ::dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) {
      // It loads a library of its own with RTLD_DEEPBIND, at which these sanitizers end the process.
      throw Unavailable("CUPTI does not work under AddressSanitizer or ThreadSanitizer; build without them");
    }
    return VendorLibrary(files,
                         "install CUPTI from CUDA 12.6 or later, and put its folder in LD_LIBRARY_PATH or "
                         "its file in CATKIT_CUPTI");
  }();
  return loaded;
}

unsigned version() {
  unsigned number = 0;
  if (const int result = library().call("cuptiGetVersion", &number)) refuse("cuptiGetVersion", result);
  return number;
}

void refuse(const char* function, int result) {
  switch (result) {
    case 26:
      throw Refused(Status::not_scheduled, {},
                    "the GPU's counters are in use; stop the other profiler or monitor (for DCGM, "
                    "`dcgmi profile --pause`)");
    case 35:
      throw Refused(
          Status::denied, {},
          "the NVIDIA driver keeps GPU counters for administrators; run with CAP_SYS_ADMIN, or load "
          "the driver with NVreg_RestrictProfilingToAdminUsers=0");
    case 39:
      throw Refused(Status::not_scheduled, {},
                    "another CUPTI tool is attached to this process; run without it");
    case 40:
      throw Refused(Status::denied, {},
                    "the hypervisor forbids profiling on this virtual GPU; its administrator can allow it");
    default:
      const char* name = nullptr;
      library().call("cuptiGetResultString", result, &name);
      throw Refused(
          Status::unsupported, {},
          fmt::format("{}: {} (CUPTI error {})", function, name != nullptr ? name : "failed", result));
  }
}

}  // namespace catkit::cuda::cupti
