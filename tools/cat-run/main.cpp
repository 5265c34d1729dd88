#include <algorithm>
#include <nlohmann/json.hpp>

#include "catkit/harness/run/resumption.hpp"
#include "catkit/harness/run/rows.hpp"
#include "catkit/harness/sources/counters/candidates.hpp"
#include "catkit/harness/sources/factory.hpp"
#include "catkit/tools/cat-run/benchmark.hpp"
#include "catkit/tools/cat-run/progress.hpp"
#include "catkit/tools/cat-run/summary.hpp"
#include "catkit/tools/command/command.hpp"
#include "catkit/tools/workflow/destination.hpp"

namespace catkit {
namespace {

struct RunArguments {
  std::vector<std::string> suites;
  std::vector<std::string> events;
  std::vector<std::string> event_lists;
  std::vector<std::string> resume;
  std::string source;
  double time_limit = RunOptions{}.time_limit.count();
  RunOptions options;
  RunOutput output;
  bool as_benchmarks = false;
  BenchmarkSettings benchmark;
};

void declare(Command& command, RunArguments& arguments) {
  auto& options = arguments.options;
  command.option("SUITE", arguments.suites, "Suite files, or names of shipped suites such as flops");
  command.takes(Argument::suite);
  command.required();
  command.option("-o,--output", arguments.output.folder,
                 "Folder for the recording and the table (results/PMU)");
  command.takes(Argument::folder);
  command.option("--csv", arguments.output.csv, "Also write the readings as a CSV table");
  command.option("-e,--events", arguments.events, "Record these events, A,B, instead of the whole PMU");
  command.option("--events-from", arguments.event_lists, "The same from a plain, CAT or Spatter list");
  command.takes(Argument::file);
  command.option("--source", arguments.source,
                 "Where counts come from (the PMU, or a stand-in if there is none)");
  command.one_of({source_names.begin(), source_names.end()});
  command.option("--group-size", options.group_size, "Count at most this many events at once");
  command.within(1, 1024);
  command.option("--cpu", options.cpu, "Measure on this processor");
  command.within(0, 65535);
  command.option("--gpu", options.gpu, "Measure a GPU suite on this device, as CUDA numbers them");
  command.within(0, 65535);
  command.option("--resume", arguments.resume, "Keep the readings in this recording of an interrupted run");
  command.takes(Argument::file);
  command.option("--raw", options.raw, "Search the raw event codes even if the PMU's events have names");
  command.option("--raw-seconds", options.raw_seconds, "Time allowed for that search (60)");
  command.within(0, 86400);
  command.option("--benchmark", arguments.as_benchmarks,
                 "Run the kernels under Google Benchmark, which takes the --benchmark_ flags");
  command.option("--assembler", options.assembler, "GNU as, or llvm-mc (as)");
  command.option("--time-limit", arguments.time_limit,
                 "Seconds after which one run of a kernel has hung (5)");
  command.within(0.1, 86400);
  command.option("--trace-steps", options.trace_steps, "Steps that the tracer may spend on a kernel (50000)");
  command.within(0, 1e7);
  command.exits(
      {{"0", "Every kernel ran or was skipped, and a preset was decided or energy measured"},
       {"1", "A kernel does not assemble, crashes, hangs or executes other counts than it declares"},
       {"2", "Bad usage or input, or a file cannot be written"},
       {"3", "The counters that were asked for are denied or missing, or no preset could be decided"},
       {"130, 143", "SIGINT or SIGTERM ended the run; the recording holds what was measured"}});
}

int exit_status(std::span<const FittedRun> runs) {
  if (interrupted() != 0) return 128 + interrupted();
  bool decided = false;
  for (const auto& run : runs) {
    if (std::ranges::count(run.recording.kernels, KernelStatus::failed, &RecordedKernel::status) > 0)
      return exit_wrong;
    decided = decided || run.decided;
  }
  return decided ? exit_ok : exit_undecided;
}

int benchmark_command(RunArguments& arguments, bool json) {
  const auto& options = arguments.options;
  if (!arguments.output.folder.empty() || arguments.output.csv || options.source ||
      !arguments.resume.empty() || options.raw)
    throw InputError("--benchmark makes no recording, so it takes no -o, --csv, --source, --resume or --raw");
  arguments.benchmark.json = json;
  return run_as_benchmarks(arguments.suites, options, arguments.benchmark);
}

int run_command(RunArguments& arguments, bool json) {
  auto& options = arguments.options;
  ProgressBar bar;
  options.time_limit = std::chrono::duration<double>(arguments.time_limit);
  if (!arguments.source.empty()) options.source = source_named(arguments.source);
  options.events = named_events(arguments.events, arguments.event_lists);
  if (arguments.as_benchmarks) return benchmark_command(arguments, json);
  if (!arguments.benchmark.flags.empty())
    throw InputError(arguments.benchmark.flags.front() + " needs --benchmark");
  options.progress = [&](auto... state) { bar.show(state...); };
  for (const auto& file : arguments.resume) options.earlier.push_back(read_recording(file));

  const auto plans = plan_runs(arguments.suites, options);
  make_output_folder(arguments.output.folder);  // fail before measuring
  catch_interrupts();
  std::vector<FittedRun> runs;
  for (const auto& plan : plans) {
    const auto source = make_source(plan, options);
    const auto line = "Source: " + source->description();
    if (json) {
      print_message(line);
    } else {
      print_text((runs.empty() ? "" : "\n") + line + "\n");
      std::fflush(stdout);
    }
    if (options.raw && (plan.source != SourceName::hardware || !plan.events.empty()))
      print_message("--raw searches nothing here: it needs the CPU's own PMU, with no events named");
    const auto& run = runs.emplace_back(measure_and_fit(*source, arguments.output));
    bar.clear();
    if (!run.note.empty()) print_message(run.note);
    for (const auto& reason : kernel_failures(run.recording)) print_message(reason);
    if (!json) print_text(summary_text(run));
    if (interrupted() != 0) break;
  }
  for (const auto& earlier : options.earlier) {
    const auto continues = [&](const FittedRun& run) { return is_same_job(earlier, run.recording); };
    if (interrupted() == 0 && std::ranges::none_of(runs, continues))
      print_message("--resume: nothing was kept of the recording of " + earlier.suite +
                    ", which is of another suite, source or core type");
  }
  if (json) print_json(summary_json(runs));
  return exit_status(runs);
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) {
  catkit::Command command(
      "cat-run",
      "Runs suites of kernels under the counters, and fits presets to the readings. "
      "A suite's kernels are code, which runs with your rights: run only suites that you trust.");
  catkit::RunArguments arguments;
  arguments.benchmark = catkit::take_benchmark_settings(argc, argv);
  catkit::declare(command, arguments);
  return command.run(argc, argv, [&] { return catkit::run_command(arguments, command.json()); });
}
