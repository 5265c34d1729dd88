#include "catkit/harness/engine/exit_report.hpp"

#include <sys/mman.h>

#include <cstdio>

#include "catkit/base/user_text.hpp"
#include "catkit/components/support/kept_descriptor.hpp"

namespace catkit {
namespace {

/// Reports are written in small pieces, but malloc maps a mebibyte at a time once the heap cannot grow.
constexpr std::size_t reserved_bytes = 4 * mebibyte;
void* reserved_memory = MAP_FAILED;

KeptDescriptor& reserved_descriptor() {
  static auto* const descriptor = new KeptDescriptor;  // a static one would end before the last region
  return *descriptor;
}

}  // namespace

void reserve_for_report() {
  if (reserved_memory == MAP_FAILED)
    reserved_memory =
        ::mmap(nullptr, reserved_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved_descriptor().verify()) return;
  // Unlike any path, this is a file that the program cannot open too.
  Descriptor file(::memfd_create("catkit-reserve", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW);  // it may have the number of a closed standard stream
  reserved_descriptor() = KeptDescriptor(std::move(file));
}

void release_report_reserve() {
  if (reserved_memory != MAP_FAILED) ::munmap(std::exchange(reserved_memory, MAP_FAILED), reserved_bytes);
  reserved_descriptor().close();
}

std::optional<std::filesystem::path> write_exit_report(const std::filesystem::path& path,
                                                       const TextSource& report) {
  try {
    check_descriptors("cannot write " + path.string());
  } catch (const OutOfDescriptors& error) {
    report([](std::string_view piece) { std::fwrite(piece.data(), 1, piece.size(), stderr); });
    std::fprintf(stderr, "catkit: %s; the report is printed above\n", printable(error.what()).c_str());
    return std::nullopt;
  }
  return write_new_file(path, report);
}

}  // namespace catkit
