#include "catkit/components/value.hpp"

namespace catkit {

Value Value::of_sample(EventKind statistic, const Value& sample, std::int64_t weight) {
  const auto number = sample.number();
  if (!number) return missing(sample.status());
  auto result = statistic == EventKind::mean ? of_real(*number * static_cast<double>(weight), statistic)
                : sample.is_integer()        ? of_integer(sample.integer().value_or(0), statistic)
                                             : of_real(*number, statistic);
  if (!is_extreme(statistic)) result.times_ = {weight, weight};
  return result;
}

bool Value::outweighs(const Value& other) const {
  if (other.status() == Status::no_samples) return true;
  if (!has_number()) return status() != Status::no_samples;
  if (!other.has_number()) return false;
  const bool least = kind() == EventKind::minimum;
  if (is_integer() && other.is_integer()) return least ? bits_ <= other.bits_ : bits_ >= other.bits_;
  return least ? raw() <= other.raw() : raw() >= other.raw();
}

Value Value::extreme_after(const Value& earlier) const {
  const auto read = read_number();
  const auto read_before = earlier.read_number();
  if (read_before <= 0) return missing(Status::undefined);
  if (read == read_before) return of_no_samples(kind());
  const bool is_new = earlier.status() == Status::no_samples || !earlier.outweighs(*this);
  return read == -read_before || (read > read_before && is_new) ? at_read(0) : missing(Status::undefined);
}

Value Value::combined_otherwise(const Value& other, int sign) const {
  const auto failed = [](const Value& value) {
    return value.tag_.status != Status::counted && value.tag_.status != Status::no_samples;
  };
  // Nothing happens to an event while it is not registered, so that time takes nothing from a total.
  if (tag_.status == Status::unregistered && sign > 0 && other.kind() != EventKind::gauge &&
      (other.bits_ != 0 || is_statistic(other.kind()) || failed(other)))
    return other;
  if (failed(*this) || kind() == EventKind::gauge) return *this;
  if (other.tag_.status == Status::unregistered) return at_read(0);
  if (failed(other)) return other;
  if (!is_statistic(other.kind())) return at_read(0);  // the zero that a sum or a series starts from
  if (kind() != other.kind() || kind() == EventKind::summary) return missing(Status::undefined);
  if (is_extreme(kind()))
    return sign < 0 ? extreme_after(other) : (outweighs(other) ? *this : other).at_read(0);

  if (is_integer() && other.is_integer()) {
    std::int64_t total = 0;
    if (sign > 0 ? __builtin_add_overflow(bits_, other.bits_, &total)
                 : __builtin_sub_overflow(bits_, other.bits_, &total))
      return missing(Status::saturated);
  }
  auto result = added(other, sign);
  if (result.times_.enabled <= 0) return of_no_samples(kind());
  if (!std::isfinite(result.raw())) return missing(Status::undefined);
  result.tag_.status = Status::counted;
  return result;
}

}  // namespace catkit
