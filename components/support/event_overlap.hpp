// Which events count what others count too, so that a pattern takes nothing twice.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace catkit {

struct EventOverlap {
  std::vector<std::string> parts;  ///< events of the same component that it includes; they need not exist
  bool has_more = false;           ///< it also counts what none of them does
};

/// A second base for a Component whose events overlap. It is called under the CatalogLock.
class Overlapping {
 public:
  virtual EventOverlap overlap_of(std::string_view name) = 0;

 protected:
  ~Overlapping() = default;
};

}  // namespace catkit
