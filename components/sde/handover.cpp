#include "catkit/components/sde/handover.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <tuple>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/sde/slots.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/components/support/kept_descriptor.hpp"

namespace catkit::sde {
namespace {

constexpr const char* folder_variable = "CATKIT_SDE_HANDOVER";
/// catkit's version, then a line for each event: a digit for the statistic, and the name.
constexpr const char* requests_file = "requests";
/// For each process `began PID`, and later `ended PID` with the Words of each request's value.
constexpr const char* values_file = "values";
/// The start of the name of each process's file, which it writes to if it can no longer reach the folder.
constexpr std::string_view load_prefix = "loaded-";

using Words = std::array<std::int64_t, sizeof(Value) / sizeof(std::int64_t)>;

Handover* waiting_tool = nullptr;  // under the CatalogLock

/// The values of all of the command's processes together. None if a process did not hand its own over.
std::optional<std::vector<Value>> handed_values(const std::filesystem::path& file, std::size_t size,
                                                const Scope& scope) {
  std::vector totals(size, Value::missing(Status::unregistered));
  std::istringstream text(read_file(file));
  int unfinished = 0;
  for (std::string line; std::getline(text, line);) {
    std::istringstream fields(line);
    std::string step;
    int pid = 0;
    if (!(fields >> step >> pid)) return std::nullopt;
    if (!scope.inherit && pid != scope.id) continue;
    unfinished += step == "ended" ? -1 : 1;
    if (step != "ended") continue;
    for (auto& total : totals) {
      Words words{};
      for (auto& word : words) fields >> word;
      if (!fields) return std::nullopt;
      const auto value = std::bit_cast<Value>(words);
      if (value.status() == Status::unregistered) continue;
      const bool first = total.status() == Status::unregistered;
      // The levels of several processes make no one level.
      const bool is_level = value.kind() == EventKind::gauge || total.kind() == EventKind::gauge;
      total = first ? value : is_level ? Value::missing(Status::undefined) : total + value;
    }
  }
  return unfinished == 0 ? std::optional(std::move(totals)) : std::nullopt;
}

class HandedCounters final : public Counters {
 public:
  HandedCounters(std::filesystem::path file, const std::vector<std::string>& requests,
                 std::vector<std::size_t> own, const Scope& scope)
      : file_(std::move(file)), requests_(requests), own_(std::move(own)), scope_(scope) {}

  void start() override { stopped_ = false; }
  void zero() override {}
  void stop() override { stopped_ = true; }
  void read(std::span<Value> values) override {
    std::ranges::fill(values, Value::missing(stopped_ ? Status::unreadable : Status::unsupported));
    if (!stopped_) return;
    try {
      const auto totals = handed_values(file_, requests_.size(), scope_);
      for (std::size_t i = 0; totals && i < values.size(); ++i) values[i] = (*totals)[own_[i]];
    } catch (const InputError&) {
      // A process removed the file, so the values stay unreadable.
    }
  }

 private:
  std::filesystem::path file_;
  const std::vector<std::string>& requests_;
  std::vector<std::size_t> own_;
  Scope scope_;
  bool stopped_ = false;
};

/// The waiting tool, as this process found it at load. It may clear its environment or change user later.
struct ToolFolder {
  std::filesystem::path folder;
  KeptDescriptor own_file;
};

ToolFolder* find_tool() noexcept {
  const char* folder = ::secure_getenv(folder_variable);
  if (folder == nullptr) return nullptr;
  auto name = fmt::format("{}/{}{}-XXXXXX", folder, load_prefix, ::getpid());
  return new (std::nothrow)
      ToolFolder{folder, KeptDescriptor(Descriptor(::mkostemp(name.data(), O_CLOEXEC)))};
}
ToolFolder* const tool = find_tool();

/// This process's counting on behalf of a tool.
struct RequestedCounts {
  std::string file;
  std::vector<std::unique_ptr<Counters>> counters;  ///< one for each request; none if any failed
  std::uint32_t generation = fork_generation;
};
/// Never freed: threads may record while the process exits.
std::atomic<RequestedCounts*> requested_counts = nullptr;

/// One write with O_APPEND, so that the lines of several processes do not mix. With no descriptor or space
/// left it removes the file, or the other processes' values would pass for the total.
bool append_line(const std::string& file, std::string_view line) {
  const Descriptor opened(::open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (opened && write_all(opened, line)) return true;
  ::unlink(file.c_str());
  return false;
}

/// Allocates nothing, since it also runs in the child of a fork.
bool note_beginning(const std::string& file) {
  std::array<char, 32> line{"began "};
  char* end = std::to_chars(std::ranges::find(line, '\0'), &line.back(), ::getpid()).ptr;
  *end++ = '\n';
  return append_line(file, {line.data(), end});
}

std::vector<std::unique_ptr<Counters>> start_requested(const std::filesystem::path& folder) {
  const auto text = read_file(folder / requests_file);
  const auto lines = split(text, '\n');
  std::vector<std::unique_ptr<Counters>> counters;
  if (lines.front() != version()) return counters;
  const auto component = component_for_handover();
  for (const auto line : std::span(lines).subspan(1)) {
    if (line.empty() || line[0] < '0' || line[0] >= '0' + static_cast<int>(EventKind::summary)) return {};
    const EventRequest request[] = {
        {.name = std::string(line.substr(1)), .statistic = static_cast<EventKind>(line[0] - '0')}};
    counters.push_back(is_statistic(request[0].statistic) ? component->open_statistics(request, {})
                                                          : component->open(request, {}));
    counters.back()->start();
  }
  return counters;
}

RequestedCounts* own_counts() {
  auto* own = requested_counts.load();
  return own != nullptr && own->generation == fork_generation && !own->counters.empty() ? own : nullptr;
}

void let_go_of_fragile_sources() {
  if (own_counts() == nullptr) return;
  const std::scoped_lock lock(table_mutex);
  for (auto& [name, slot] : slots()) {
    for (auto* watch : slot.watches) watch->let_go_at_exit();
  }
}

/// It runs after the exit handlers, and after the destructors of every library that is linked to this one.
[[gnu::destructor]] void finish_handing_over() {
  auto* own = own_counts();
  if (own == nullptr) return;
  auto line = fmt::format("ended {}", ::getpid());
  for (auto& counters : own->counters) {
    Value value;
    counters->stop();
    counters->read({&value, 1});
    for (const auto word : std::bit_cast<Words>(value)) line += fmt::format(" {}", word);
  }
  append_line(own->file, line + "\n");
}

}  // namespace

Handover::Handover(const ScratchFolder& folder) : folder_(folder) {
  folder_.write(values_file, "");
  const CatalogLock lock;
  ::setenv(folder_variable, std::filesystem::absolute(folder_.path()).c_str(), 1);
  waiting_tool = this;
}

Handover::~Handover() {
  const CatalogLock lock;
  ::unsetenv(folder_variable);
  waiting_tool = nullptr;
}

std::unique_ptr<Counters> Handover::open(std::span<const EventRequest> events, const Scope& scope) {
  if (waiting_tool == nullptr || !scope.from_exec) return nullptr;
  auto& [folder, requests] = *waiting_tool;
  std::vector<std::size_t> own;
  for (const auto& event : events) {
    const auto request = fmt::format("{}{}", static_cast<int>(event.statistic), event.name);
    own.push_back(std::ranges::find(requests, request) - requests.begin());
    if (own.back() == requests.size()) requests.push_back(request);
  }
  folder.write(requests_file, fmt::format("{}\n{}", version(), join(requests, "\n")));
  return std::make_unique<HandedCounters>(folder.path() / values_file, requests, std::move(own), scope);
}

std::size_t Handover::loads(const Scope& scope) {
  const CatalogLock lock;
  if (waiting_tool == nullptr) return 0;
  const auto prefix = std::string(load_prefix) + (scope.inherit ? "" : fmt::format("{}-", scope.id));
  std::size_t count = 0;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(waiting_tool->folder_.path(), error))
    count += file.path().filename().string().starts_with(prefix) && file.file_size(error) == 0 ? 1 : 0;
  return count;
}

void begin_handing_over() {
  if (tool == nullptr || requested_counts != nullptr) return;
  const CatalogLock lock;
  auto own = std::make_unique<RequestedCounts>(RequestedCounts{tool->folder / values_file});
  if (requested_counts != nullptr) return;
  if (!note_beginning(own->file)) {
    if (tool->own_file.verify()) std::ignore = ::write(tool->own_file.get(), "!", 1);
    return;
  }
  try {
    own->counters = start_requested(tool->folder);
  } catch (const Error&) {
    // The tool finds that this process began and never ended. The program itself must go on.
  }
  requested_counts = own.release();
  // A forked child shares its parent's totals up to the fork, and mostly leaves by exec or _exit, unseen.
  ::pthread_atfork(nullptr, nullptr, [] { note_beginning(requested_counts.load()->file); });
}

void hand_over_before_destructors() {
  if (own_counts() != nullptr) std::atexit(let_go_of_fragile_sources);
}

}  // namespace catkit::sde
