// cat-report: one HTML page from recordings, and the differences between them.
#include <nlohmann/json.hpp>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/tools/command/file_options.hpp"
#include "catkit/tools/command/load_options.hpp"
#include "catkit/validate/compare/summary.hpp"
#include "catkit/validate/page/page.hpp"

namespace catkit {
namespace {

struct ReportRequest {
  std::vector<std::string> inputs;
  LoadOptions load;
  std::string output;
};

/// `-o results/*.json` would otherwise put the page in the place of the first recording.
void check_page_name(const std::filesystem::path& output) {
  const auto extension = lower(output.extension().string());
  if (extension == ".json" || extension == ".csv" || extension == ".toml")
    throw InputError({output}, "the output is a page, so name it .html; --json prints to standard output");
}

int run_report(const ReportRequest& request, bool json) {
  std::vector<UnreadableInput> unreadable;
  const auto files = input_files(request.inputs, unreadable);
  refuse_to_overwrite(request.output, files);
  check_page_name(request.output);
  const auto comparison = compare_files(files, request.load, std::move(unreadable));
  const auto messages = texts_of(comparison.unreadable, &UnreadableInput::message);
  if (comparison.nodes.empty()) throw InputError(join(messages, "\n"));
  for (const auto& message : messages) print_message(message);

  const auto page = report_page(comparison);
  const auto path = request.output.empty() ? write_new_file("report.html", page).string() : request.output;
  if (!request.output.empty()) write_file(path, page);
  if (json) {
    auto document = comparison_json(comparison);
    document["report"] = path;
    print_json(document);
  } else {
    print_text(comparison_text(comparison) + "Report: " + path + "\n");
  }
  if (!messages.empty()) return exit_bad_input;
  return comparison.differs() ? exit_wrong : comparison.inconclusive() ? exit_undecided : exit_ok;
}

}  // namespace
}  // namespace catkit

int main(int argc, char** argv) {
  catkit::Command command("cat-report", "Write one HTML page from recordings, and show where they differ.");
  catkit::ReportRequest request;
  catkit::add_file_option(command, "INPUT", request.inputs,
                          "Recordings (.json), tables of counts (.csv), or folders of them");
  catkit::add_file_option(command, "-o,--output", request.output,
                          "The page to write; by default report.html, or report-2.html if that is taken");
  catkit::add_load_options(command, request.load,
                           "The PMU that CSV tables are from, so that one that differs is odd");
  command.exits({{"0", "The nodes of each group agree"},
                 {"1", "A node is odd, or the nodes of a group differ with no majority"},
                 {"2", "Bad usage, or a file cannot be read or written"},
                 {"3", "Nodes that should agree have no readings"}});
  return command.run(argc, argv, [&] { return catkit::run_report(request, command.json()); });
}
