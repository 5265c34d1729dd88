// The CUDA driver: its devices, and a context to work in.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/vendor_library.hpp"

namespace catkit::cuda {

/// The loaded and initialised driver. Throws Unavailable if there is none, or no GPU.
const VendorLibrary& driver();

/// Throws Unavailable, in the driver's own words, unless `result` is success.
void check_driver(const char* function, int result);

template <typename... Arguments>
void call_driver(const char* function, Arguments... arguments) {
  check_driver(function, driver().call(function, arguments...));
}

struct Device {
  int index = 0;  ///< as CUDA numbers it, after CUDA_VISIBLE_DEVICES
  std::string name;
  int capability = 0;  ///< 90 for compute capability 9.0
  int multiprocessors = 0;
  std::size_t l2_bytes = 0;
};

int device_count();
Device describe_device(int index);
/// The calling thread's context, or null, and the device that it is on.
void* current_context();
std::optional<int> current_device();
/// The device's UUID as NVML spells it, "GPU-" and all.
std::string device_uuid(int index);

/// The calling thread's context if that is on the device, else the primary one, which the CUDA runtime uses.
class Context : Immovable {
 public:
  explicit Context(int device);
  ~Context();

  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] void* handle() const { return handle_; }

  /// Makes the context current for a scope, and then gives the thread its own back.
  class Current : Immovable {
   public:
    explicit Current(const Context& context);
    ~Current();
  };

 private:
  int device_;
  void* handle_;
  bool retained_ = false;
};

}  // namespace catkit::cuda
