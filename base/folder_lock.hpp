// Makes commands that update one file take turns.
#pragma once

#include <filesystem>

#include "catkit/base/descriptor.hpp"

namespace catkit {

/// Hold one from before a file is read until its replacement is written. It covers the file's folder, since
/// the file itself may not exist yet, is replaced by a rename, and can have a backup or be one of several.
class FolderLock {
 public:
  /// Waits for any other holder, and creates the folder. `target` is a file, or a folder that ends in a
  /// slash. Throws InputError.
  explicit FolderLock(const std::filesystem::path& target);
  ~FolderLock();

 private:
  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace catkit
