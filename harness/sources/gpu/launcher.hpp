// Assembled kernels loaded onto a GPU, with their memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "catkit/components/cuda/driver.hpp"

namespace catkit::gpu {

/// The device's context must be current for as long as this lives.
class Launcher {
 public:
  Launcher(const cuda::Device& device, const std::string& cubin);

  [[nodiscard]] std::uint64_t threads() const { return std::uint64_t{blocks_} * block_threads; }
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }

  /// Runs kernel number `index` to its end. `first_pass` is where its %slot resumes, counted in passes.
  void run(std::size_t index, std::uint32_t iterations, std::uint64_t first_pass);

 private:
  static constexpr unsigned block_threads = 256;
  using Owner = std::shared_ptr<void>;

  unsigned blocks_;
  std::size_t memory_bytes_;
  Owner module_;
  Owner initial_;
  Owner sink_;
  Owner memory_;
};

}  // namespace catkit::gpu
