#include "catkit/components/files/system_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>

#include "catkit/base/text.hpp"

namespace catkit {

SystemFile::SystemFile(std::filesystem::path path) : path_(std::move(path)), buffer_(piece_bytes + 1) {
  open();
  check_descriptors(error_, path_.native());
  struct statfs system {};
  is_the_kernels_ = file_ && ::fstatfs(file_.get(), &system) == 0 &&
                    (system.f_type == SYSFS_MAGIC || system.f_type == PROC_SUPER_MAGIC);
}

void SystemFile::open() {
  Descriptor opened(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  error_ = opened ? 0 : errno;
  file_ = KeptDescriptor(std::move(opened));
}

void SystemFile::reopen_if_replaced() {
  struct stat status {};
  if (!file_.verify() || ::stat(path_.c_str(), &status) != 0 ||
      file_.identity() != KeptDescriptor::Identity{status.st_dev, status.st_ino})
    open();
}

bool SystemFile::read_on(long count) {
  constexpr std::size_t largest = std::size_t{16} << 20;
  size_ = std::max(count, 0L);
  while (count >= full_piece_bytes || count == -EINTR) {
    if (buffer_.size() - size_ <= piece_bytes) {
      count = -EFBIG;
      if (size_ > largest) break;
      buffer_.resize(4 * buffer_.size());
    }
    count = read_piece(static_cast<long>(size_));
    if (count > 0) size_ += count;
  }
  if (file_ || error_ == 0) error_ = count < 0 ? static_cast<int>(-count) : 0;
  if (error_ != 0) size_ = 0;
  buffer_[size_] = '\0';
  return error_ == 0;
}

std::optional<std::string> read_attribute(const std::filesystem::path& path) {
  SystemFile file(path);
  if (!file.read()) return std::nullopt;
  return std::string(trim(file.text()));
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error))
    names.push_back(entry->path().filename());
  check_descriptors(error.value(), folder.native());
  std::ranges::sort(names, [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return names;
}

bool is_present(const std::filesystem::path& path) { return ::access(path.c_str(), F_OK) == 0; }

}  // namespace catkit
