// The time and memory that cat-report takes on a cluster's recordings, beside the time to checksum them.
// Usage: bench-report [NODES [EVENTS [FOLDER]]]. Two nodes are faulty. A folder, if named, keeps the files.
#include <sys/resource.h>

#include <chrono>
#include <fstream>

#include "catkit/base/file.hpp"
#include "catkit/base/process.hpp"
#include "catkit/tests/validate/compare/made_up_node.hpp"

namespace catkit {
namespace {

/// The bytes of json_text(), sooner: it would take minutes over so many readings.
std::string quick_text(Recording recording) {
  std::vector<std::vector<Reading>> readings;
  for (auto& kernel : recording.kernels) kernel.readings.swap(readings.emplace_back());
  const auto outline = json_text(recording);
  constexpr std::string_view list = "\"readings\":[";
  std::string text;
  std::size_t done = 0;
  for (const auto& row : readings) {
    const auto end = outline.find(list, done) + list.size();
    text.append(outline, done, end - done);
    done = end;
    for (const auto& each : row)
      text += fmt::format(R"({{"spread":{},"status":"{}","value":{}}},)", each.spread, name_of(each.status),
                          *each.value);
    text.pop_back();
  }
  return text.append(outline, done);
}

rusage children() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return usage;
}

double cpu_seconds() {
  const auto usage = children();
  return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
         1e-6 * (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

void time_command(const std::vector<std::string>& command) {
  const double before = cpu_seconds();
  const auto start = std::chrono::steady_clock::now();
  const auto result = run_program(command);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("{}: {:.1f} s, {:.1f} s of CPU, {} MiB\n", std::filesystem::path(command[0]).filename().string(),
             elapsed.count(), cpu_seconds() - before, children().ru_maxrss / 1024);
  if (command[0] == CAT_REPORT) fmt::print("{}{}", result.out, result.err);
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) {
  using namespace catkit;
  const int nodes = argc > 1 ? std::stoi(argv[1]) : 1000;
  const int events = argc > 2 ? std::stoi(argv[2]) : 300;
  const ScratchFolder scratch;
  const std::filesystem::path folder = argc > 3 ? argv[3] : scratch.path();
  std::filesystem::create_directories(folder);
  std::vector<std::string> checksum{"md5sum"};
  std::size_t bytes = 0;
  for (int i = 0; i < nodes; ++i) {
    test::MadeUpNode node(i, events - 7);
    if (i == nodes / 3) node.scale("DOUBLE_4", 0.5);
    for (auto& cell : node.recording.characteristics) cell.value *= i == nodes / 2 ? 0.6 : 1;
    const auto& path = checksum.emplace_back(folder / (node.recording.machine.host + ".json"));
    const auto text = quick_text(std::move(node.recording));
    std::ofstream(path) << text;
    bytes += text.size();
  }
  fmt::print("{} recordings of 100 kernels and {} events: {} MiB\n", nodes, events, bytes / mebibyte);
  time_command(checksum);
  time_command({CAT_REPORT, folder, "-o", folder / "report.html"});
}
