#include "catkit/base/installation.hpp"

#include <dlfcn.h>

namespace catkit {

std::string_view version() { return CATKIT_VERSION; }

const std::filesystem::path& library_folder() {
  static const char anchor = 0;
  static const auto* const folder = [] {  // outlives regions in static destructors
    Dl_info library{};
    ::dladdr(&anchor, &library);
    return new std::filesystem::path(std::filesystem::weakly_canonical(library.dli_fname).parent_path());
  }();
  return *folder;
}

std::filesystem::path data_folder() { return (library_folder() / CATKIT_LIB_TO_DATA).lexically_normal(); }

}  // namespace catkit
