#include "catkit/components/support/statistics.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"
#include "catkit/components/support/poller.hpp"

namespace catkit {
namespace {

/// For each past read, the extreme of all that came after it, kept as a monotonic stack.
class ExtremesAfter {
 public:
  explicit ExtremesAfter(bool needed) : entries_(needed ? room : 0) {}

  void clear() { size_ = 0; }

  /// Takes the extreme between `read` and the read before it.
  void add(std::int64_t read, const Value& extreme) {
    if (entries_.empty()) return;
    Entry entry{read - 1, read, extreme};
    for (; size_ > 0 && extreme.outweighs(entries_[size_ - 1].extreme); --size_)
      entry.first = entries_[size_ - 1].first;
    if (size_ == room) {
      // Intervals that are still open began long ago or lately.
      std::copy(entries_.begin() + room * 3 / 4, entries_.end(), entries_.begin() + room / 2);
      size_ -= room / 4;
    }
    entries_[size_++] = entry;
  }

  [[nodiscard]] const Value* after(std::int64_t read) const {
    const auto entries = std::span(entries_).first(size_);
    const auto found = std::ranges::upper_bound(entries, read, {}, &Entry::end);
    return found != entries.end() && found->first <= read ? &found->extreme : nullptr;
  }

 private:
  static constexpr std::size_t room = 1024;
  struct Entry {
    std::int64_t first = 0;  ///< it answers for the reads from this one to before `end`
    std::int64_t end = 0;
    Value extreme;
  };

  std::vector<Entry> entries_;  ///< of a fixed size, so that a read takes no page fault
  std::size_t size_ = 0;
};

/// One event's samples.
class Series {
 public:
  explicit Series(EventKind statistic) : statistic_(statistic), extremes_(is_extreme(statistic)) {}

  void start() {
    level_.reset();
    unread_ = Value::missing(Status::unregistered);
    zero();
  }

  void zero() {
    total_ = Value::of_no_samples(statistic_);
    extremes_.clear();
  }

  /// Takes a gauge's level, or a recorder's statistic of the `elapsed` nanoseconds since the last call.
  void add(const Value& sample, std::int64_t elapsed) {
    const bool is_level = sample.kind() == EventKind::gauge;
    if (sample.status() == Status::no_samples) {
      unread_ += Value::of_no_samples(statistic_);
    } else if (!sample.has_number() || sample.kind() == statistic_) {
      unread_ += sample;
    } else if (!is_level || statistic_ == EventKind::sum) {
      unread_ += Value::missing(Status::unsupported);  // it was registered after its name was accepted
    } else if (statistic_ == EventKind::mean && level_) {
      // The level changed at some time between the two samples, so each stands for half of it.
      for (const auto& end : {*level_, sample})
        unread_ += Value::of_sample(statistic_, end, std::max<std::int64_t>(elapsed, 1));
    } else {
      unread_ += Value::of_sample(statistic_, sample);
    }
    level_ = is_level && sample.has_number() ? std::optional(sample) : std::nullopt;
  }

  Value read(std::int64_t number) {
    if (unread_.status() == Status::unregistered) return unread_;
    total_ += unread_;
    extremes_.add(number, unread_);
    // A gauge's level at a read belongs to the intervals on both sides.
    unread_ = level_ && is_extreme(statistic_) ? Value::of_sample(statistic_, *level_)
                                               : Value::of_no_samples(statistic_);
    return total_.at_read(number);
  }

  void narrow(const Value& earlier, Value& value) const {
    const auto read = earlier.read_number();
    if (const auto* extreme = read > 0 ? extremes_.after(read) : nullptr) value = extreme->at_read(-read);
  }

 private:
  EventKind statistic_;
  std::optional<Value> level_;  ///< of a gauge, at the last sample
  Value unread_;                ///< since the last read
  Value total_;                 ///< from the zero to the last read
  ExtremesAfter extremes_;
};

class StatisticCounters final : public Counters {
 public:
  StatisticCounters(std::span<const EventRequest> events, std::unique_ptr<Counters> source)
      : source_(std::move(source)), samples_(events.size()) {
    for (const auto& event : events) series_.emplace_back(event.statistic);
    poll_.emplace(sampling_period, [this] {
      const std::scoped_lock lock(mutex_);
      if (running_) sample();
    });
  }

  void start() override {
    const std::scoped_lock lock(mutex_);
    source_->start();
    for (auto& series : series_) series.start();
    sample();
    running_ = true;
  }

  void read(std::span<Value> values) override {
    const std::scoped_lock lock(mutex_);
    sample();
    ++reads_;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = series_[i].read(reads_);
  }

  void zero() override {
    const std::scoped_lock lock(mutex_);
    for (auto& series : series_) series.zero();
  }

  void stop() override {
    const std::scoped_lock lock(mutex_);
    running_ = false;
    source_->stop();
  }

  void narrow(std::span<const Value> earlier, std::span<Value> values) const override {
    for (std::size_t i = 0; i < values.size(); ++i) series_[i].narrow(earlier[i], values[i]);
  }

 private:
  void sample() {
    source_->read(samples_);
    source_->zero();
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::nanoseconds elapsed = now - std::exchange(sampled_at_, now);
    for (std::size_t i = 0; i < samples_.size(); ++i) series_[i].add(samples_[i], elapsed.count());
  }

  std::mutex mutex_;
  std::unique_ptr<Counters> source_;
  std::vector<Value> samples_;
  std::vector<Series> series_;
  std::chrono::steady_clock::time_point sampled_at_;
  std::int64_t reads_ = 0;
  bool running_ = false;
  std::optional<Poll> poll_;  ///< last, so that it ends first
};

}  // namespace

std::unique_ptr<Counters> Component::open_statistics(std::span<const EventRequest> events,
                                                     const CountOptions& options) {
  auto from_any_thread = options;
  from_any_thread.user_reads = false;
  return std::make_unique<StatisticCounters>(events, open(events, from_any_thread));
}

std::optional<EventKind> statistic_named(std::string_view qualifier) {
  for (const auto kind : {EventKind::minimum, EventKind::maximum, EventKind::mean, EventKind::sum}) {
    if (equal_ignoring_case(qualifier, name_of(kind))) return kind;
  }
  return std::nullopt;
}

void AcrossInstances::add(const Value& instance) {
  const bool pooled = instance.kind() == statistic_;
  if (instance.status() == Status::no_samples && pooled) return;
  if (!instance.has_number() && failure_ == Status::counted) failure_ = instance.status();
  if (instance.running_share() < least_run_.running_share()) least_run_ = instance;
  all_integers_ = all_integers_ && instance.is_integer();
  all_pooled_ = all_pooled_ && pooled;
  all_counters_ = all_counters_ && instance.kind() == EventKind::counter;
  all_gauges_ = all_gauges_ && instance.kind() == EventKind::gauge;
  total_ += pooled ? instance : Value::of_sample(statistic_, instance);
  // PAPI's callers must know the type beforehand, so it cannot be that of whichever instance wins.
  if (!all_integers_) total_ = total_.times_factor(1);
}

Value AcrossInstances::value() const {
  if (failure_ != Status::counted) return Value::missing(failure_);
  if (all_pooled_ || !total_.has_number()) return total_;
  const bool adds_up = statistic_ == EventKind::sum || statistic_ == EventKind::mean;
  const auto kind = all_gauges_                ? EventKind::gauge
                    : all_counters_ && adds_up ? EventKind::counter
                                               : EventKind::summary;
  const auto value = total_.is_integer() ? Value::of_integer(total_.integer().value_or(0), kind)
                                         : Value::of_real(total_.number().value_or(0), kind);
  return value.covering(least_run_.times());
}

}  // namespace catkit
