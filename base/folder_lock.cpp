#include "catkit/base/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>

#include "catkit/base/error.hpp"

namespace catkit {
namespace {

bool is_still_named(const Descriptor& file, const std::filesystem::path& path) {
  // Opening the name, unlike stat(), makes NFS ask its server.
  const Descriptor named(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat held {};
  struct stat now {};
  return named && ::fstat(file.get(), &held) == 0 && ::fstat(named.get(), &now) == 0 &&
         held.st_ino == now.st_ino;
}

}  // namespace

// The lock is on a file, since NFS does not share a lock on a folder between hosts.
FolderLock::FolderLock(const std::filesystem::path& target) {
  namespace fs = std::filesystem;
  const auto fail = [&](int error) {
    throw InputError({target}, fmt::format("cannot write: {}", std::strerror(error)));
  };
  std::error_code error;
  if (fs::is_other(fs::status(target, error))) return;  // a pipe or device is not replaced
  const auto folder =
      (fs::is_regular_file(target, error) ? fs::canonical(target) : fs::absolute(target)).parent_path();
  if (fs::create_directories(folder, error); error) fail(error.value());
  path_ = folder / ".catkit-lock";
  constexpr int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  while (true) {
    file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | flags, 0666));
    const bool created = static_cast<bool>(file_);
    if (!created && errno != EEXIST) fail(errno);
    if (created) ::fchmod(file_.get(), 0666);  // for the other users of a shared folder
    if (!created) file_ = Descriptor(::open(path_.c_str(), O_RDWR | flags));
    if (!file_ && errno == EACCES) file_ = Descriptor(::open(path_.c_str(), O_RDONLY | flags));
    if (!file_ && errno == ENOENT) continue;
    if (!file_) fail(errno);
    if (::flock(file_.get(), LOCK_EX) == 0) {
      if (is_still_named(file_, path_)) return;  // or else the last holder has removed it
    } else if (errno != EINTR) {
      // Where the file system has no locks, creating the file is the lock.
      if (created) return;
      throw InputError(
          {target},
          fmt::format("another command is writing here; try again, or delete {} if none is", path_.string()));
    }
  }
}

FolderLock::~FolderLock() {
  if (file_) ::unlink(path_.c_str());
}

}  // namespace catkit
