#include "catkit/components/files/file_counters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ctime>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"

namespace catkit {
namespace {

/// The nanoseconds within which an energy counter cannot move this far. No RAPL zone draws 5 kW, and the
/// smallest real range is 65 kJ, which makes 13 s. The floor is for a range that is not known.
std::int64_t least_time_for(std::uint64_t microjoules) {
  constexpr double most_watts = 5000;
  return static_cast<std::int64_t>(
      std::clamp(static_cast<double>(microjoules) / most_watts * 1e3, 5e8, 1e18));
}

/// Far more often than it must be, so that a busy machine loses nothing.
std::chrono::nanoseconds poll_period(std::uint64_t microjoules) {
  return std::chrono::nanoseconds(std::min<std::int64_t>(least_time_for(microjoules) / 50, 100'000'000));
}

/// Nanoseconds by which even a slow meter's number is not out of date.
constexpr std::int64_t meter_lag = 1'000'000'000;

/// Unlike the steady clock, it runs on while the machine is suspended.
std::int64_t time_since_boot() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// Null unless a whole number of 64 bits comes next. A negative one is kept in two's complement.
const char* take_number(const char* next, const char* end, std::uint64_t& number) {
  while (is_blank(*next)) ++next;
  const bool negative = *next == '-';
  const auto [after, error] = std::from_chars(next + (negative ? 1 : 0), end, number);
  if (error != std::errc{} || (after != end && *after != '\n' && !is_blank(*after))) return nullptr;
  if (negative) number = -number;
  return after;
}

bool key_is_at(std::string_view text, std::size_t offset, std::string_view key) {
  return offset < text.size() && text.substr(offset).starts_with(key) &&
         (offset == 0 || text[offset - 1] == '\n' || text[offset - 1] == ' ');
}

/// Marks a call as under way, for a signal handler on the same thread.
class BusyMark : Immovable {
 public:
  explicit BusyMark(std::atomic<bool>& busy) : busy_(busy) {
    busy_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~BusyMark() { busy_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& busy_;
};

}  // namespace

void FileCounters::Row::parse(const SystemFile& source) {
  const int error = source.error();
  status = error == EACCES || error == EPERM ? Status::denied : Status::unreadable;
  gone = error == ENOENT || error == ENODEV || error == ESRCH;
  const auto text = source.text();
  if (text.empty()) return;
  if (!key.empty() && !key_is_at(text, offset, key)) {
    offset = text.find(key);
    while (offset != std::string_view::npos && !key_is_at(text, offset, key))
      offset = text.find(key, offset + 1);
    gone = offset == std::string_view::npos;
    if (gone) return;
  }
  const char* next = text.data() + offset + key.size();
  const char* const end = text.data() + text.size();
  for (std::size_t i = 0; i < columns && next != nullptr; ++i) next = take_number(next, end, numbers[i]);
  if (next == nullptr) return;
  while (key.empty() && (*next == '\n' || is_blank(*next))) ++next;
  if (!key.empty() || next == end) status = Status::counted;
}

void FileCounters::Channel::advance(std::uint64_t number, Interval time) {
  const auto range = event.wraps_at.value_or(0);
  if (range != 0 && number > range) {
    status = Status::unreadable;
    return;
  }
  if (event.stops_at && (number == *event.stops_at || number == UINT64_MAX)) status = Status::saturated;
  number -= deducted;
  if (last != number) still_since = time.to;
  if (is_live && event.never_still && time.from - still_since > longest_standstill)
    status = Status::unsupported;
  if (last && event.info.kind == EventKind::counter) {
    // Right across the end of 64 bits too.
    auto step = static_cast<std::int64_t>(number - *last + (number < *last ? range : 0));
    const bool unseen = event.wraps_at && time.to - last_time > least_time_for(range);
    // A meter starts again after a suspend, too. A copy's numbers keep to no clock.
    const bool was_reset =
        is_live && number < *last && range != 0 && least_time_for(step) > time.to - last_time + meter_lag;
    if (step < 0 || unseen || was_reset || __builtin_mul_overflow(step, event.multiplier, &step) ||
        __builtin_add_overflow(growth, step, &growth))
      lose(Status::unstable);
  }
  last = number;
  last_time = time.from;
}

Value FileCounters::Channel::take() {
  const auto kind = event.info.kind;
  growth_at_read = growth;
  time_at_read = last_time;
  lost_if_zeroed = status;  // a read that failed is no zero to count from
  if (status != Status::counted) return Value::missing(status);
  if (kind == EventKind::counter && lost != Status::counted) return Value::missing(lost);
  const auto number =
      kind == EventKind::counter ? growth : static_cast<std::int64_t>(last.value_or(0) * event.multiplier);
  const auto value = event.divisor == 1 ? Value::of_integer(number, kind)
                                        : Value::of_real(static_cast<double>(number) / event.divisor, kind);
  return event.info.stepping && is_live ? value.covering({last_time - zero_time, last_time - zero_time})
                                        : value;
}

FileCounters::FileCounters(std::span<const FileEvent> events) {
  auto period = std::chrono::nanoseconds::max();
  for (const auto& event : events) {
    Channel channel{.row = add_row(event.file, event.row, event.column), .event = event};
    if (!event.fault_file.empty()) channel.fault_row = add_row(event.fault_file, "", 0);
    channel.is_live = files_[rows_[channel.row].file].is_the_kernels();
    channels_.push_back(std::move(channel));
    timed_ = timed_ || event.wraps_at || event.info.stepping;
    if (!event.wraps_at) continue;
    wraps_ = true;
    period = std::min(period, poll_period(*event.wraps_at));
  }
  sample();
  for (const auto& channel : channels_) {
    if (channel.status != Status::counted && channel.status != Status::saturated) refuse(channel);
  }
  if (!wraps_) return;
  poll_.emplace(period, [this] {
    const std::lock_guard lock(mutex_);
    if (polled_) sample();
  });
}

std::size_t FileCounters::add_row(const std::filesystem::path& path, const std::string& key,
                                  std::size_t column) {
  const std::size_t file = std::ranges::find(files_, path, &SystemFile::path) - files_.begin();
  if (file == files_.size()) files_.emplace_back(path);
  const Row wanted{.file = file, .key = key.empty() ? "" : key + ":"};
  const auto same = [&](const Row& row) { return row.file == file && row.key == wanted.key; };
  const std::size_t index = std::ranges::find_if(rows_, same) - rows_.begin();
  if (index == rows_.size()) rows_.push_back(wanted);
  if (column >= wanted.numbers.size()) throw InputError("a row of counters has 16 columns at most");
  rows_[index].columns = std::max(rows_[index].columns, column + 1);
  return index;
}

void FileCounters::refuse(const Channel& channel) const {
  const auto& event = channel.event;
  const auto& row = rows_[channel.row];
  const auto& file = files_[row.file];
  const auto path = file.path().string();
  std::string cause;
  if (file.error() != 0) {
    cause = fmt::format("cannot read {}: {}", path, std::strerror(file.error()));
    if (row.status == Status::denied && !event.if_denied.empty()) cause += "; " + event.if_denied;
  } else if (!row.key.empty()) {
    cause = fmt::format("{} has no {} for {}", path, row.gone ? "line" : "numbers", event.row);
  } else if (row.status != Status::counted) {
    cause = fmt::format("{} holds \"{:.40}\", which is no number", path, trim(file.text()));
  } else if (channel.fault_row) {
    cause = fmt::format("{} reports a fault", event.fault_file.string());
  } else {
    cause = fmt::format("{} holds {}, which is outside its range", path, trim(file.text()));
  }
  throw Refused(file.error() == ENOENT ? Status::unsupported : channel.status, {event.info.name},
                printable(event.info.name + ": " + cause));
}

[[gnu::always_inline]] inline void FileCounters::sample() {
  Interval time;
  if (timed_) time.from = time_since_boot();
  fetch();
  if (timed_) time.to = time_since_boot();
  for (auto& row : rows_) row.parse(files_[row.file]);
  for (auto& channel : channels_) {
    const auto& row = rows_[channel.row];
    channel.status = row.status;
    if (row.status != Status::counted) files_[row.file].verify();
    if (row.gone) channel.lose(row.status);  // if it comes back, it will have started again
    if (channel.fault_row && rows_[*channel.fault_row].numbers[0] != 0) channel.status = Status::unreadable;
    if (channel.status == Status::counted) channel.advance(row.numbers[channel.event.column], time);
  }
}

std::unique_lock<std::mutex> FileCounters::exclude_poller() {
  return wraps_ ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
}

void FileCounters::start() {
  const BusyMark mark(busy_);
  const auto lock = exclude_poller();
  verify_files();
  sample();
  for (auto& channel : channels_) {
    channel.growth = channel.growth_at_read = 0;
    channel.zero_time = channel.time_at_read = channel.last_time;
    channel.lose(channel.status);
  }
  polled_ = true;
}

void FileCounters::stop() {
  polled_ = false;
  if (busy_.load(std::memory_order_relaxed)) return;
  const BusyMark mark(busy_);
  const auto lock = exclude_poller();
  verify_files();
}

[[gnu::flatten]] void FileCounters::read(std::span<Value> values) {
  if (busy_.load(std::memory_order_relaxed)) [[unlikely]] {
    std::ranges::fill(values, Value::missing(Status::unreadable));
    return;
  }
  const BusyMark mark(busy_);
  const auto lock = exclude_poller();
  sample();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = channels_[i].take();
}

void FileCounters::zero() {
  if (busy_.load(std::memory_order_relaxed)) return;
  const BusyMark mark(busy_);
  const auto lock = exclude_poller();
  for (auto& channel : channels_) {
    channel.growth -= std::exchange(channel.growth_at_read, 0);
    channel.zero_time = channel.time_at_read;
    channel.lost = channel.lost_if_zeroed;
  }
}

}  // namespace catkit
