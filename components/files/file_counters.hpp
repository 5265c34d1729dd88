// The counters of every component that reads files. A sample reads each file once, whatever it holds.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "catkit/components/files/file_event.hpp"
#include "catkit/components/files/system_file.hpp"
#include "catkit/components/support/poller.hpp"

namespace catkit {

/// A read that fails has a status, and the next may have a number again. A counter that was reset, went away
/// or may have wrapped unseen has a status until it is started or zeroed.
class FileCounters : public Counters {
 public:
  /// Throws Refused unless every event has a number now.
  explicit FileCounters(std::span<const FileEvent> events);

  void start() override;
  void read(std::span<Value> values) override;
  void zero() override;
  void stop() override;

 protected:
  /// An override calls read_files(), and deducts or loses what it must.
  virtual void fetch() { read_files(); }
  [[gnu::always_inline]] void read_files(const ReadTurn* turn = nullptr) {
    for (auto& file : files_) file.read(turn);
  }
  [[nodiscard]] const SystemFile& first_file() const { return files_.front(); }
  /// A part of a counter's number that is not to be counted.
  void deduct(std::size_t event, std::uint64_t amount) { channels_[event].deducted = amount; }
  /// The counter's growth since the last sample cannot be known.
  void lose(std::size_t event, Status why) { channels_[event].lose(why); }

 private:
  /// The numbers of a whole file, or of one line.
  struct Row {
    std::size_t file = 0;
    std::string key;  ///< with its colon
    std::size_t columns = 1;
    std::size_t offset = 0;  ///< where the key was last found
    Status status = Status::unreadable;
    bool gone = false;
    std::array<std::uint64_t, 16> numbers{};

    void parse(const SystemFile& source);
  };
  struct Interval {
    std::int64_t from = 0;
    std::int64_t to = 0;
  };
  struct Channel {
    std::size_t row = 0;
    std::optional<std::size_t> fault_row;
    Status status = Status::unreadable;  ///< of the last sample
    std::uint64_t deducted = 0;
    std::optional<std::uint64_t> last;  ///< the last good number
    std::int64_t last_time = 0;
    std::int64_t zero_time = 0;
    std::int64_t still_since = 0;
    bool is_live = false;  ///< the file is the kernel's, not a copy
    std::int64_t growth = 0;
    Status lost = Status::counted;
    /// What zero() goes on from; the poller may have sampled since the read.
    std::int64_t growth_at_read = 0;
    std::int64_t time_at_read = 0;
    Status lost_if_zeroed = Status::counted;
    FileEvent event;

    void lose(Status why) { lost = lost_if_zeroed = why; }
    void advance(std::uint64_t number, Interval time);
    Value take();
  };

  std::size_t add_row(const std::filesystem::path& path, const std::string& key, std::size_t column);
  [[noreturn]] void refuse(const Channel& channel) const;
  [[nodiscard]] std::unique_lock<std::mutex> exclude_poller();
  void verify_files() {
    for (auto& file : files_) file.verify();
  }
  void sample();

  std::vector<SystemFile> files_;
  std::vector<Row> rows_;
  std::vector<Channel> channels_;
  bool wraps_ = false;
  bool timed_ = false;              ///< some event wraps, or moves in steps
  std::atomic<bool> busy_ = false;  ///< for a signal handler that interrupts a call
  std::atomic<bool> polled_ = false;
  std::mutex mutex_;
  std::optional<Poll> poll_;  ///< last, so that it ends first
};

}  // namespace catkit
