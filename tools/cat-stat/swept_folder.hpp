// A scratch folder that is removed even if cat-stat is killed.
#pragma once

#include "catkit/base/descriptor.hpp"
#include "catkit/base/file.hpp"

namespace catkit {

/// A small process waits for cat-stat to end or to be done with the folder, and then removes it. It is a
/// fork, so make this before any thread is started.
class SweptFolder : public ScratchFolder {
 public:
  SweptFolder();
  ~SweptFolder();

 private:
  Descriptor link_;  ///< the process waits for it to close
  int sweeper_ = -1;
};

}  // namespace catkit
