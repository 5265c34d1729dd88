// A file of /proc or /sys that is opened once and read many times, and finding such files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/base/descriptor.hpp"

namespace catkit {

class SystemFile {
 public:
  /// A failure shows in read(). Throws Unavailable when descriptors run out.
  explicit SystemFile(std::filesystem::path path);

  /// Fetches the whole text, with one pread if it is under a page. Allocates only if the file has outgrown
  /// its buffer.
  bool read();
  /// As of the last read, and followed by a null character. Empty after a failure.
  [[nodiscard]] std::string_view text() const { return {buffer_.data(), size_}; }
  /// The errno of the last read, or 0.
  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// False for a copy in an ordinary file system.
  [[nodiscard]] bool is_the_kernels() const { return is_the_kernels_; }

 private:
  void open();
  [[nodiscard]] bool is_deleted() const;

  std::filesystem::path path_;
  Descriptor file_;
  bool is_the_kernels_ = false;
  int error_ = 0;
  std::vector<char> buffer_;
  std::size_t size_ = 0;
};

/// As read_system_file, but the io component does not count it.
std::optional<std::string> read_attribute(const std::filesystem::path& path);

/// The names in a folder, with `hwmon2` before `hwmon10`; none if it cannot be listed.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// False also where that cannot be found out.
bool is_present(const std::filesystem::path& path);

}  // namespace catkit
