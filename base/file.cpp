#include "catkit/base/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on_file(const fs::path& path, std::string_view verb, int error = errno) {
  throw InputError({path}, fmt::format("cannot {}: {}", verb, std::strerror(error)));
}

/// Reads to the end, to just past `limit`, or for text to the first NUL. False on a read error.
bool read_to_end(const Descriptor& file, std::size_t expected, std::size_t limit, bool is_text,
                 std::string& bytes) {
  std::size_t size = 0;
  bytes.resize(std::max<std::size_t>(expected + 1, 4096));
  while (size <= limit) {
    if (size == bytes.size()) bytes.resize(2 * size);
    const auto count = ::read(file.get(), bytes.data() + size, bytes.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return false;
    if (count < 0) continue;
    const bool binary =
        is_text && std::string_view(bytes).substr(size, count).find('\0') != std::string_view::npos;
    size += count;
    if (binary) break;
  }
  bytes.resize(size);
  return true;
}

std::string read_limited(const fs::path& path, std::size_t limit, bool is_text) {
  // A plain open would wait for ever on a named pipe that nothing writes to. This gives a writer two seconds.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) fail_on_file(path, "read");
  if (!S_ISREG(status.st_mode)) {
    pollfd readable{file.get(), POLLIN};
    ::poll(&readable, 1, 2000);
    ::fcntl(file.get(), F_SETFL, 0);
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  std::string bytes;
  try {
    if (size <= limit && !read_to_end(file, size, limit, is_text, bytes)) fail_on_file(path, "read");
  } catch (const std::bad_alloc&) {
    throw InputError({path}, "larger than the memory that this process may use");
  }
  if (std::max(size, bytes.size()) > limit)
    throw InputError({path}, fmt::format("larger than the limit of {} MiB", limit / mebibyte));
  if (bytes.empty() && S_ISFIFO(status.st_mode)) throw InputError({path}, "a pipe that nothing writes to");
  return bytes;
}

/// Standard output or error, if `path` leads to the file that it goes to.
Descriptor stream_at(const fs::path& path) {
  struct stat target {};
  struct stat stream {};
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (::stat(path.c_str(), &target) == 0 && ::fstat(fd, &stream) == 0 && target.st_dev == stream.st_dev &&
        target.st_ino == stream.st_ino)
      return Descriptor(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  }
  return {};
}

/// The text, on disk under a hidden name beside its target, until it is given its real name.
class Draft : Immovable {
 public:
  // Since it delegates, the destructor removes the draft if this throws.
  Draft(const fs::path& target, const TextSource& text) : Draft() {
    std::error_code no_folder;
    if (target.has_parent_path()) fs::create_directories(target.parent_path(), no_folder);
    if (no_folder) fail_on_file(target, "write", no_folder.value());
    Descriptor file;
    for (int attempt = 0; !file; ++attempt) {
      const auto name = target.parent_path() / fmt::format(".catkit-{}-{}", ::getpid(), attempt);
      file = Descriptor(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      if (!file && errno != EEXIST) fail_on_file(target, "write");
      if (file) path_ = name;
    }
    text([&](std::string_view piece) {
      if (!write_all(file, piece)) fail_on_file(target, "write");
    });
    if (::fsync(file.get()) != 0) fail_on_file(target, "write");
  }
  ~Draft() {
    if (!path_.empty()) ::unlink(path_.c_str());
  }

  [[nodiscard]] const char* path() const { return path_.c_str(); }

  /// False, with errno set, on failure. After a rename the draft's name may be another host's.
  bool rename(const fs::path& target, unsigned flags = 0) {
    if (::renameat2(AT_FDCWD, path(), AT_FDCWD, target.c_str(), flags) != 0) return false;
    path_.clear();
    return true;
  }

  /// The same, but never replaces a file. FAT has no links, and NFS no such rename.
  bool claim(const fs::path& target) {
    if (rename(target, RENAME_NOREPLACE)) return true;
    if (errno == EEXIST) return false;
    if (::link(path(), target.c_str()) == 0) return true;
    // NFS can report a failure for a link that it made, if its first reply was lost.
    const int error = errno;
    struct stat status {};
    const bool linked = ::stat(path(), &status) == 0 && status.st_nlink == 2;
    errno = error;
    return linked;
  }

 private:
  Draft() = default;

  fs::path path_;
};

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) { return read_limited(path, limit, false); }

std::string read_text_file(const fs::path& path, std::size_t limit) {
  auto text = read_limited(path, limit, true);
  if (text.find('\0') != std::string::npos)
    throw InputError({path},
                     "not UTF-8 text: it holds NUL bytes, as UTF-16 and workbooks do; save it as UTF-8");
  return text;
}

std::optional<std::string> read_system_file(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) check_descriptors(errno, path.native());
  std::string text;
  if (!file || !read_to_end(file, 0, 64 * mebibyte, false, text)) return std::nullopt;
  return std::string(trim(text));
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

void write_file(const fs::path& path, std::string_view text) {
  std::error_code ignored;
  const auto before = fs::status(path, ignored);
  // Neither a device or pipe must be replaced, nor the log that /dev/stdout leads to.
  if (auto file = stream_at(path); file || fs::is_other(before)) {
    if (!file) file = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file, text)) fail_on_file(path, "write");
    return;
  }
  const auto target = fs::exists(before) ? fs::canonical(path) : path;  // a link stays a link
  if (fs::exists(before) && ::eaccess(target.c_str(), W_OK) != 0) fail_on_file(path, "write");
  Draft draft(target, [&](const TextSink& put) { put(text); });
  if (fs::exists(before)) fs::permissions(draft.path(), before.permissions(), ignored);
  if (!draft.rename(target)) fail_on_file(path, "write");
}

fs::path write_new_file(const fs::path& path, std::string_view text) {
  return write_new_file(path, [&](const TextSink& put) { put(text); });
}

fs::path write_new_file(const fs::path& path, const TextSource& text) {
  Draft draft(path, text);
  auto target = path;
  for (int copy = 2; !draft.claim(target); ++copy) {
    if (errno != EEXIST) fail_on_file(target, "write");
    target.replace_filename(fmt::format("{}-{}{}", path.stem().string(), copy, path.extension().string()));
  }
  return target;
}

ScratchFolder::ScratchFolder() {
  std::error_code unusable;
  auto name = (fs::temp_directory_path(unusable) / "catkit-XXXXXX").string();
  if (unusable) fail_on_file("TMPDIR", "hold a temporary folder", unusable.value());
  if (::mkdtemp(name.data()) == nullptr) fail_on_file(name, "create");
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(const fs::path& name, std::string_view text) const {
  auto path = path_ / name;
  fs::create_directories(path.parent_path());
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_all(file, text)) fail_on_file(path, "write");
  return path;
}

}  // namespace catkit
