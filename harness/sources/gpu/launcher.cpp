#include "catkit/harness/sources/gpu/launcher.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "catkit/base/file.hpp"
#include "catkit/harness/sources/gpu/ptx.hpp"

namespace catkit::gpu {
namespace {

using cuda::call_driver;

// A device address is passed as a pointer is.
std::shared_ptr<void> allocate_on_device(std::size_t bytes) {
  void* address = nullptr;
  call_driver("cuMemAlloc_v2", &address, bytes);
  return {address, [](void* memory) { cuda::driver().call("cuMemFree_v2", memory); }};
}

std::shared_ptr<void> load_module(const std::string& cubin) {
  void* module = nullptr;
  call_driver("cuModuleLoadData", &module, cubin.data());
  return {module, [](void* loaded) { cuda::driver().call("cuModuleUnload", loaded); }};
}

}  // namespace

Launcher::Launcher(const cuda::Device& device, const std::string& cubin)
    : blocks_(2 * device.multiprocessors),
      // So much larger than the cache that a kernel which streams through it never hits.
      memory_bytes_(std::bit_ceil(std::max(16 * device.l2_bytes, 256 * mebibyte))),
      module_(load_module(cubin)),
      sink_(allocate_on_device(threads() * sizeof(std::uint32_t))),
      memory_(allocate_on_device(memory_bytes_)) {
  const auto values = initial_values();
  const auto bytes = values.size() * sizeof(values[0]);
  initial_ = allocate_on_device(bytes);
  call_driver("cuMemcpyHtoD_v2", initial_.get(), values.data(), bytes);
  call_driver("cuMemsetD32_v2", memory_.get(), std::bit_cast<unsigned>(1.0F), memory_bytes_ / sizeof(float));
}

void Launcher::run(std::size_t index, std::uint32_t iterations, std::uint64_t first_pass) {
  void* function = nullptr;
  call_driver("cuModuleGetFunction", &function, module_.get(), entry_name(index).c_str());
  std::array pointers{initial_.get(), sink_.get(), memory_.get()};
  std::uint64_t mask = memory_bytes_ - 1;
  std::array<void*, 6> arguments{&pointers[0], &pointers[1], &pointers[2], &mask, &first_pass, &iterations};
  void* const none = nullptr;
  call_driver("cuLaunchKernel", function, blocks_, 1U, 1U, block_threads, 1U, 1U, 0U, none, arguments.data(),
              none);
  call_driver("cuCtxSynchronize");
}

}  // namespace catkit::gpu
