#include "catkit/components/stepping.hpp"

#include <algorithm>

namespace catkit {

Value Stepping::judged(const Value& growth) const {
  if (!*this || growth.status() != Status::counted) return growth;
  const auto interval = growth.times().enabled;
  if (zero_is_missing && growth.number() == 0) return growth.covering({interval, 0});
  if (interval >= 20 * period.count()) return growth;
  return growth.covering({interval, interval - std::min<std::int64_t>(period.count(), interval / 2)});
}

}  // namespace catkit
