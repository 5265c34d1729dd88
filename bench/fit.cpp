// The CPU time of loading and fitting tables, beside that of merely splitting them into cells with libcsv.
// Usage: bench-fit [TABLE.csv]. The table is also timed with ten copies of each row.
#include <csv.h>
#include <fmt/core.h>

#include <ctime>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/tests/validate/fit/planted.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit {
namespace {

template <typename Work>
double least_seconds(Work work) {
  double least = 1e9;
  for (int repeat = 0; repeat < 3; ++repeat) {
    const auto start = std::clock();
    work();
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

void time_table(std::string_view title, const std::string& text) {
  const ScratchFolder folder;
  const std::vector<std::string> paths{folder.write("table.csv", text)};
  const double floor = least_seconds([&] {
    const auto bytes = read_file(paths[0], text.size());
    csv_parser parser{};
    csv_init(&parser, 0);
    csv_parse(
        &parser, bytes.data(), bytes.size(), [](void*, std::size_t, void*) {}, nullptr, nullptr);
    csv_free(&parser);
  });
  std::string outcome;
  const double seconds = least_seconds([&] {
    const auto observations = std::move(load_observations(paths)[0]);
    const auto fits = fit_observations(observations);
    outcome =
        fmt::format("{:7} x {:4}, {} of {} verified", observations.kernels.size(), observations.events.size(),
                    std::ranges::count(fits, Verdict::verified, &Fit::verdict), fits.size());
  });
  fmt::print("{:22} {}: {:6.3f} s, {:5.1f} times the split\n", title, outcome, seconds, seconds / floor);
}

std::string tenfold(std::string_view text) {
  const auto lines = split(trim(text), '\n');
  auto result = fmt::format("{}\n", lines[0]);
  for (int copy = 0; copy < 10; ++copy) {
    for (const auto line : std::span(lines).subspan(1)) result += fmt::format("{}{}\n", copy, line);
  }
  return result;
}

std::string planted_text(const test::PlantedShape& shape) {
  const test::Planted planted(1, shape);
  const auto& table = planted.table();
  std::string text = "kernel,expect.planted";
  for (const auto& event : table.events) text += "," + event.name;
  for (std::size_t row = 0; row < table.kernels.size(); ++row) {
    text += fmt::format("\n{},{}", table.kernels[row], table.quantities[0].values[row]);
    for (const auto& event : table.events) text += fmt::format(",{}", event.values[row]);
  }
  return text;
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) {
  using namespace catkit;
  if (argc > 1) {
    const auto text = read_file(argv[1]);
    time_table("the table", text);
    time_table("ten times its rows", tenfold(text));
  }
  for (test::PlantedShape shape :
       {test::PlantedShape{.terms = 8, .decoys = 592, .families = 40, .kernels = 6},
        test::PlantedShape{.terms = 12, .decoys = 1988, .families = 100, .kernels = 20}}) {
    time_table("a planted formula", planted_text(shape));
    shape.remove_needed_event = true;
    time_table("one event removed", planted_text(shape));
  }
}
