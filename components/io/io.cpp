// The io component: a thread's or process's I/O from /proc, less the reads that catkit makes itself.
#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/files/file_component.hpp"
#include "catkit/components/files/file_counters.hpp"
#include "catkit/components/io/processes.hpp"
#include "catkit/components/support/own_reads.hpp"

namespace catkit {
namespace {

struct IoRow {
  const char* name;
  const char* unit;
  const char* description;
  const char* appio_name = nullptr;
};
constexpr IoRow io_rows[] = {
    {"rchar", "bytes", "Bytes that read calls returned, cached or not", "READ_BYTES"},
    {"wchar", "bytes", "Bytes that write calls took, cached or not", "WRITE_BYTES"},
    {"syscr", "", "Read system calls", "READ_CALLS"},
    {"syscw", "", "Write system calls", "WRITE_CALLS"},
    {"read_bytes", "bytes", "Bytes fetched from storage"},
    {"write_bytes", "bytes", "Bytes bound for storage, counted when their page is dirtied"},
    {"cancelled_write_bytes", "bytes",
     "Dirty bytes that never reached storage, because their file was cut or deleted"},
};

std::filesystem::path task_folder(const Scope& scope) {
  const auto proc = system_root() / "proc";
  const bool thread = scope.target == Target::thread;
  if (scope.id != 0) return proc / fmt::format(fmt::runtime(thread ? "{0}/task/{0}" : "{0}"), scope.id);
  return proc / (thread && is_present(proc / "thread-self") ? "thread-self" : "self");
}

class IoCounters final : public FileCounters {
 public:
  IoCounters(std::span<const FileEvent> events, const CountOptions& options) : FileCounters(events) {
    const auto& scope = options.scope;
    for (const auto& event : events)
      own_parts_.push_back(event.row == "rchar"   ? &ReadTotals::bytes
                           : event.row == "syscr" ? &ReadTotals::calls
                                                  : nullptr);
    if (!first_file().is_the_kernels()) return;
    const bool process = scope.target == Target::process;
    if (scope.is_in_this_process() &&
        std::ranges::any_of(own_parts_, [](auto part) { return part != nullptr; }))
      account_.emplace(process ? ReadAccount::whole_process : scope.id != 0 ? scope.id : ::gettid());
    if (process && !scope.inherit) stat_.emplace(task_folder(scope) / "stat");
    if (!process || !scope.inherit) return;
    parent_ = scope.id != 0 ? scope.id : ::getpid();
    if (!options.watches_orphans)
      children_faults_at_open_ = process_stat(*parent_).value_or(ProcessStat{}).faults_of_children;
  }

  void start() override {
    FileCounters::start();
    partial_at_zero_ = partial_ = lacks_children();
  }
  void zero() override {
    FileCounters::zero();
    partial_at_zero_ = partial_;
  }
  void read(std::span<Value> values) override {
    partial_ = lacks_children();
    FileCounters::read(values);
    if (partial_ || partial_at_zero_) std::ranges::fill(values, Value::missing(Status::unsupported));
  }

 private:
  /// A child's I/O is in its parent's totals only once it has been waited for. That of the orphans that it
  /// left never is, and /proc keeps no trace of them.
  [[nodiscard]] bool lacks_children() const {
    if (!parent_) return false;
    const auto stat = process_stat(*parent_).value_or(ProcessStat{});
    return has_children(*parent_) ||
           (*parent_ == ::getpid() ? discards_own_children() : stat.ignores_children) ||
           stat.faults_of_children != children_faults_at_open_.value_or(stat.faults_of_children);
  }

  void fetch() override {
    if (account_) {
      fetch_less_own(*account_);
    } else {
      read_files();
    }
    // The kernel adds a child's I/O to its parent's when it is waited for, and there is no taking it out
    // again.
    if (!stat_ || !stat_->read()) return;
    const auto faults = parse_process_stat(stat_->text()).faults_of_children;
    if (std::exchange(children_faults_, faults) != faults) lose_all(Status::unsupported);
  }

  [[gnu::always_inline]] void fetch_less_own(const ReadAccount& account) {
    const ReadTurn turn(account);
    if (turn.nested()) lose_all(Status::unreadable);
    // The kernel writes the text before it counts the read. A signal handler's read in between spoils the
    // pair.
    ReadTotals own;
    do {
      own = account.totals();
      read_files(&turn);
    } while (account.totals().calls > own.calls + 1);
    for (std::size_t i = 0; i < own_parts_.size(); ++i) {
      if (own_parts_[i] != nullptr) deduct(i, own.*own_parts_[i]);
    }
  }

  void lose_all(Status why) {
    for (std::size_t i = 0; i < own_parts_.size(); ++i) lose(i, why);
  }

  std::vector<std::uint64_t ReadTotals::*> own_parts_;  ///< by event: the part that catkit's reads have in it
  std::optional<ReadAccount> account_;
  std::optional<SystemFile> stat_;
  std::uint64_t children_faults_ = 0;
  std::optional<int> parent_;                             ///< the process, if its children are to be counted
  std::optional<std::uint64_t> children_faults_at_open_;  ///< none if the caller watches for orphans
  bool partial_ = false;
  bool partial_at_zero_ = false;
};

class IoComponent final : public FileComponent {
 public:
  IoComponent() : FileComponent("io", "") {}

  bool is_per_thread(std::string_view) override { return true; }

  std::unique_ptr<Counters> open(std::span<const EventRequest> requests,
                                 const CountOptions& options) override {
    const auto& scope = options.scope;
    auto events = resolve(requests);
    const auto refuse = [&](std::string_view reason) {
      const auto& name = events.front().info.name;
      throw Refused(Status::unsupported, {name}, fmt::format("{}: {}", name, reason));
    };
    if (!scope.follows_tasks()) refuse("the kernel counts I/O by thread and process, not by CPU or system");
    if (scope.target == Target::thread && scope.inherit)
      refuse("the kernel does not add up the I/O of the threads that a thread starts; count the process");
    const auto file = task_folder(scope) / "io";
    if (!is_present(file) && is_present(file.parent_path() / "stat"))
      refuse("this kernel was built without CONFIG_TASK_IO_ACCOUNTING");
    for (auto& event : events) event.file = file;
    return std::make_unique<IoCounters>(events, options);
  }

 private:
  std::vector<FileEvent> scan() override {
    return transformed(io_rows, [](const IoRow& row) {
      return FileEvent{.info = {.name = row.name, .description = row.description, .unit = row.unit},
                       .row = row.name,
                       .if_denied = "a process's I/O is open only to the user who may trace it"};
    });
  }
};

std::vector<FileEvent> appio_events() {
  std::vector<FileEvent> events;
  for (const auto& row : io_rows) {
    if (row.appio_name == nullptr) continue;
    events.push_back({.info = {.name = row.appio_name,
                               .description = row.description,
                               .unit = row.unit,
                               .formula = fmt::format("io:::{}", row.name)}});
  }
  return events;
}

}  // namespace

Component& io_component() { return lasting<IoComponent>(); }

Component& appio_component() {
  static auto* const component = new PapiNames("appio", io_component(), appio_events);
  return *component;
}

}  // namespace catkit
