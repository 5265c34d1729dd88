// A file of /proc or /sys that is opened once and read many times, and finding such files.
#pragma once

#include <sys/syscall.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/components/support/kept_descriptor.hpp"
#include "catkit/components/support/own_reads.hpp"

namespace catkit {

class SystemFile {
 public:
  /// A failure shows in read(). Throws Unavailable when descriptors run out.
  explicit SystemFile(std::filesystem::path path);

  /// Fetches the whole text, with one pread if it is under a page. Allocates only if the file has outgrown
  /// its buffer.
  /// A caller that has a turn saves time by passing it.
  [[gnu::always_inline]] bool read(const ReadTurn* turn = nullptr) {
    // The kernel's files fail once they are gone. A copy that was deleted, moved or replaced would keep its
    // old text.
    if (!is_the_kernels_) [[unlikely]]
      reopen_if_replaced();
    const long count = read_piece(0, turn);
    if (count < 0 || count >= full_piece_bytes) [[unlikely]]
      return read_on(count);
    size_ = count;
    buffer_[size_] = '\0';
    error_ = 0;
    return true;
  }
  /// Makes reads fail from now on if the program has closed the descriptor. A pread disturbs no file that has
  /// taken its number, so this need not come before each.
  void verify() { file_.verify(); }
  /// As of the last read, and followed by a null character. Empty after a failure.
  [[nodiscard]] std::string_view text() const { return {buffer_.data(), size_}; }
  /// The errno of the last read, or 0.
  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// False for a copy in an ordinary file system.
  [[nodiscard]] bool is_the_kernels() const { return is_the_kernels_; }

 private:
  /// The kernel hands a long file out in whole lines, a page at most. No line of ours is over 512 bytes, so a
  /// piece that is less than full is the last, which saves the read that would return nothing.
  static constexpr long piece_bytes = 4096;
  static constexpr long full_piece_bytes = piece_bytes - 512;

  void open();
  void reopen_if_replaced();
  [[gnu::always_inline]] long read_piece(long offset, const ReadTurn* turn = nullptr) {
    if (!file_) return -EBADF;
    if (turn != nullptr) return turn->read(SYS_pread64, file_.get(), &buffer_[offset], piece_bytes, offset);
    return own_read(SYS_pread64, file_.get(), &buffer_[offset], piece_bytes, offset);
  }
  /// After a first piece that failed or was full.
  bool read_on(long count);

  std::filesystem::path path_;
  KeptDescriptor file_;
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
