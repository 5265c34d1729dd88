#include "catkit/harness/sources/callgrind/callgrind.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstring>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/process.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/resources.hpp"
#include "catkit/harness/run/cpu_source.hpp"
#include "catkit/harness/sources/callgrind/batch.hpp"

namespace catkit {
namespace {

constexpr std::size_t image_alignment = 65536;  // the largest small page
constexpr double callgrind_slowdown = 20;       // allowed on top of the time limit

std::filesystem::path host_program() { return library_folder() / "catkit-callgrind-host"; }

std::string valgrind_version() { return std::string(trim(run_program({"valgrind", "--version"}).out)); }

/// Valgrind runs neither AVX-512 nor SVE.
bool beyond_valgrind(std::string_view flag) { return flag.starts_with("avx512") || flag.starts_with("sve"); }

/// What its model lacks for a kernel. Empty if nothing.
std::string beyond_model(const Kernel& kernel) {
  const auto lacking = std::ranges::find_if(kernel.features, beyond_valgrind);
  if (lacking != kernel.features.end()) return *lacking;
  if (kernel.partner || kernel.memory.node != MemoryNode::local) return "other cores and NUMA nodes";
  return kernel.memory.fill == MemorySpec::Fill::zeros ? "a TLB" : "";
}

/// Sizes for a run whose kernels asked for none.
constexpr Hierarchy plain_model{.l1d = {32768, 32768}, .l1i = {32768, 32768}, .l3 = {1 << 23, 1 << 23}};

/// Its number of sets is a power of two, as callgrind demands.
ModelledCache modelled_cache(const Capacity& level, double line) {
  const auto lines = static_cast<std::size_t>(std::max(level.least / line, 16.0));
  const auto sets = std::bit_floor(lines / 8);
  const auto ways = lines / sets;
  return {static_cast<double>(sets * ways) * line, static_cast<double>(ways), line};
}

std::vector<std::string> callgrind_command(const CacheModel& model) {
  const auto option = [](const char* name, const ModelledCache& cache) {
    return fmt::format("--{}={},{},{}", name, cache.bytes, cache.ways, cache.line_bytes);
  };
  // Without the register updates, a load whose result is overwritten goes uncounted.
  auto command = texts_of(words(
      "valgrind --command-line-only=yes -q --tool=callgrind --vgdb=no --collect-atstart=no --cache-sim=yes "
      "--branch-sim=yes --smc-check=none --px-default=allregs-at-each-insn "
      "--px-file-backed=allregs-at-each-insn"));
  command.insert(command.end(), {option("I1", model.l1i), option("D1", model.l1d), option("LL", model.last)});
  return command;
}

std::size_t image_part(std::size_t bytes) {
  return (bytes + image_alignment - 1) / image_alignment * image_alignment;
}

struct Simulated {
  std::size_t index;  ///< in the suite
  const Kernel* kernel;
  RecordedKernel* row;
  std::string code;

  [[nodiscard]] std::size_t bytes() const {
    return image_part(code.size()) + image_part(kernel->table.bytes()) + image_part(kernel->memory.bytes);
  }

  /// Valgrind translates each new jump slowly. A model has so few stray counts that an eighth of the jumps
  /// tell as much as all of them do on hardware.
  [[nodiscard]] std::uint64_t shortening() const {
    return kernel->memory.fill == MemorySpec::Fill::jumps ? 8 : 1;
  }

  /// A model has no noise to outlast, so the shortest run is short. The span lets a random branch average
  /// out.
  [[nodiscard]] Lengths lengths() const {
    const auto by_time = static_cast<std::uint64_t>(std::clamp(100'000 / *row->nanoseconds, 4.0, 4000.0));
    const auto span =
        kernel->least_passes > 0 ? kernel->iterations_for(kernel->least_passes / shortening() + 1) : by_time;
    const auto step = (span + 3) / 4 * 2;
    return {2, 2 + step, 2 + 2 * step};
  }
};

/// The memory that holds one batch after another. Kernels are built here at native speed.
class BatchImage {
 public:
  explicit BatchImage(std::size_t room) : size_(image_part(sizeof(Batch)) + room), window_(window_of(size_)) {
    if (::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0 ||
        ::mmap(window_.data(), size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_.get(), 0) ==
            MAP_FAILED) {
      throw Unavailable(fmt::format("cannot share memory with callgrind: {}", std::strerror(errno)));
    }
  }

  [[nodiscard]] int descriptor() const { return file_.get(); }

  /// Builds as many of the first kernels as fit, and returns how many.
  std::size_t fill(std::span<const Simulated> kernels, double seconds_each) {
    auto& batch = *new (window_.data()) Batch{.seconds_each = static_cast<unsigned>(std::ceil(seconds_each))};
    used_ = image_part(sizeof(Batch));
    for (const auto& each : kernels) {
      if (batch.count == batch.entries.size() || used_ + each.bytes() > size_) break;
      batch.entries[batch.count++] = place(each);
    }
    return batch.count;
  }

 private:
  static Pages window_of(std::size_t bytes) try { return Pages(bytes); } catch (const Unavailable&) {
    throw std::bad_alloc();  // no kernel can be skipped to make room
  }

  std::span<std::byte> take(std::size_t bytes) {
    const auto part = window_.bytes().subspan(used_, image_part(bytes));
    std::memset(part.data(), 0, part.size());
    used_ += part.size();
    return part;
  }

  [[nodiscard]] std::uint64_t address_of(std::span<std::byte> part) const {
    return batch_address + (part.data() - window_.data());
  }

  BatchEntry place(const Simulated& each) {
    const auto& kernel = *each.kernel;
    const auto code = take(each.code.size());
    const auto table = take(kernel.table.bytes());
    const auto memory = take(kernel.memory.bytes);
    const auto one = ones_pattern(kernel.float_bits);
    std::memcpy(code.data(), each.code.data(), each.code.size());
    generate(kernel.table, table);
    generate(kernel.memory, kernel.arch, one, memory, address_of(memory));
    const auto lengths = each.lengths();
    // Valgrind is slow to translate a lap of wide code. Reading it fills the shared last level just as well.
    const bool read =
        kernel.memory.fill == MemorySpec::Fill::jumps && kernel.memory.nodes() > 4096 && kernel.warm_up > 0;
    return {.function = address_of(code) + sizeof(SectionHeader),
            .call = {.memory = reinterpret_cast<void*>(address_of(memory)),
                     .carry = address_of(memory),
                     .one = one,
                     .table = table.empty() ? nullptr : reinterpret_cast<void*>(address_of(table))},
            .bytes_to_read = read ? kernel.memory.bytes : 0,
            .warm_iterations = std::max(read ? 0 : kernel.iterations_for(kernel.warm_up), lengths[1] / 4 + 1),
            .lengths = lengths};
  }

  std::size_t size_;
  Pages window_;
  Descriptor file_{::memfd_create("kernels", 0)};  // inherited by valgrind
  std::size_t used_ = 0;
};

/// One count for each of `events`. The line of totals leaves out its trailing zeros.
std::vector<double> dumped_counts(const std::filesystem::path& dump, std::span<const RecordedEvent> events) {
  const auto text = read_file(dump, 1024 * mebibyte);
  const auto line_after = [&](std::string_view key) {
    const auto start = text.rfind(key);
    if (start == std::string::npos) throw Unavailable("callgrind's output lacks its events or totals");
    const auto rest = std::string_view(text).substr(start + key.size());
    return words(rest.substr(0, rest.find('\n')));
  };
  const auto names = line_after("\nevents:");
  const auto totals = line_after("\ntotals:");
  return transformed(events, [&](const RecordedEvent& event) {
    const std::size_t column = std::ranges::find(names, event.name) - names.begin();
    if (column == names.size()) throw Unavailable("this callgrind has no event " + event.name);
    return column < totals.size() ? parse_number(totals[column]).value() : 0;
  });
}

std::vector<Reading> simulated_readings(const std::array<std::vector<double>, 3>& counts,
                                        const Lengths& lengths) {
  std::vector<Reading> readings;
  for (std::size_t event = 0; event < counts[0].size(); ++event) {
    // Random outcomes bend the line a little, and so do the frame's own few misses.
    auto& reading = readings.emplace_back(
        slope_of({{{counts[0][event]}, {counts[1][event]}, {counts[2][event]}}}, lengths, {.share = 0.1}));
    reading.value = std::max(reading.value.value_or(0), 0.0);
  }
  return readings;
}

/// Only an instruction that valgrind lacks puts a kernel beyond the simulated CPU. After any other stop, such
/// as at the time limit, the verdicts still need it.
void leave_unsimulated(Recording& recording, std::size_t index, int signal) {
  const auto cause = fmt::format("it stops callgrind ({})", ::strsignal(signal));
  signal == SIGILL ? skip_kernel(recording.kernels[index], cause) : forgo_kernel(recording, index, cause);
}

/// Runs the batch that holds `kernels`, and returns how many are dealt with. One that stops callgrind is the
/// last.
std::size_t run_batch(Recording& recording, std::vector<std::string> command, int descriptor,
                      std::span<const Simulated> kernels) {
  const ScratchFolder folder;
  const auto dumps = (folder.path() / "dump").string();
  std::string option = "--callgrind-out-file=";
  for (const char c : dumps) option.append(c == '%' ? 2 : 1, c);  // valgrind expands %p and the like
  command.insert(command.end(), {option, host_program(), std::to_string(descriptor)});
  const auto result = run_program(command);
  if (interrupted() != 0) return 0;
  const auto dump = [&](std::size_t kernel, std::size_t length) {
    return fmt::format("{}.{}", dumps, 3 * kernel + length + 1);
  };
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (!std::filesystem::exists(dump(i, 2))) {
      for (const char* sign : {"out_of_memory", "out of memory", "Cannot allocate memory"}) {
        if (result.err.find(sign) != std::string::npos) throw std::bad_alloc();
      }
      if (result.status < 128) throw Unavailable(fmt::format("callgrind failed: {:.300}", trim(result.err)));
      leave_unsimulated(recording, kernels[i].index, result.status - 128);
      return i + 1;
    }
    const auto counts = [&](std::size_t length) { return dumped_counts(dump(i, length), recording.events); };
    kernels[i].row->readings = simulated_readings({counts(0), counts(1), counts(2)}, kernels[i].lengths());
    kernels[i].row->resolution =
        resolution_of(kernels[i].lengths()) / static_cast<double>(kernels[i].shortening());
  }
  return kernels.size();
}

/// Assembled anew, since the native frame sets registers that valgrind may lack.
std::vector<Simulated> kernels_to_simulate(const KernelRunner& runner, std::vector<std::string> flags,
                                           Recording& recording) {
  std::vector<Simulated> chosen;
  std::vector<const Kernel*> kernels;
  for (const auto& each : runner.working(recording)) {
    auto& row = recording.kernels[each.index];
    if (const auto lacking = beyond_model(*each.kernel); !lacking.empty()) {
      skip_kernel(row, "callgrind lacks " + lacking);
    } else {
      chosen.push_back({each.index, each.kernel, &row});
      kernels.push_back(each.kernel);
    }
  }
  std::erase_if(flags, beyond_valgrind);
  auto assembled = assemble(kernels, runner.options().assembler, flags);
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i].code = std::move(assembled[i].code);
  // The small ones then share batches, each of which costs a start of valgrind.
  std::ranges::stable_sort(chosen, {}, &Simulated::bytes);
  return chosen;
}

class CallgrindSource : public CpuSource {
 public:
  CallgrindSource(const RunPlan& plan, const RunOptions& options)
      : CpuSource(Origin::simulated, plan, options) {
    header_.events = chosen_events(texts_of(words("Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim")));
    header_.versions["valgrind"] = valgrind_version();
  }

  [[nodiscard]] bool can_count(const Kernel& kernel) const override { return beyond_model(kernel).empty(); }

 private:
  [[nodiscard]] bool counts_in_runs_of_its_own() const override { return true; }

  /// No neighbour shares the model's last level. It is small enough for the widest code to miss it, and large
  /// enough to hold what misses L2.
  [[nodiscard]] Hierarchy counted_caches(const Hierarchy& machine) const override {
    auto model = machine;
    const double most = std::min(machine.memory_bytes / 8, static_cast<double>(widest_jumps) / 4);
    model.l3.least = model.l3.most = std::min(std::max(machine.l3.most, 32 * machine.l2.most), most);
    return model;
  }

  Recording count(Recording recording) override {
    const auto sizes = hierarchy_.value_or(plain_model);
    const auto cache = [&](const Capacity& level) { return modelled_cache(level, sizes.line_bytes); };
    const CacheModel model{cache(sizes.l1i), cache(sizes.l1d), cache(sizes.l3.found ? sizes.l3 : sizes.l2)};
    recording.cache_model = model;
    const auto kernels = kernels_to_simulate(runner(), host_cpu(plan().cpu).flags, recording);
    if (kernels.empty()) return recording;
    BatchImage image(std::max(kernels.back().bytes(), 8 * mebibyte));
    for (std::size_t done = 0; done < kernels.size() && interrupted() == 0;) {
      options().progress("simulating", done, kernels.size());
      const auto rest = std::span(kernels).subspan(done);
      const auto batch = image.fill(rest, callgrind_slowdown * options().time_limit.count());
      done += run_batch(recording, callgrind_command(model), image.descriptor(), rest.first(batch));
    }
    return recording;
  }
};

}  // namespace

std::string why_no_callgrind() {
  try {
    const bool runs = !valgrind_version().empty();
    // Valgrind needs about 35 MiB to start, and with less it can crash without a word.
    if (!runs && available_memory() < 64 * mebibyte) throw std::bad_alloc();
    if (!runs) return "valgrind does not run";
  } catch (const Unavailable&) {
    return "valgrind is not installed";
  }
  return std::filesystem::exists(host_program()) ? ""
                                                 : "catkit was built without valgrind's header callgrind.h";
}

std::unique_ptr<Source> callgrind_source(const RunPlan& plan, const RunOptions& options) {
  return std::make_unique<CallgrindSource>(plan, options);
}

}  // namespace catkit
