#include "catkit/harness/kernel/suite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/harness/kernel/expansion.hpp"

namespace catkit {
namespace {

namespace fs = std::filesystem;

fs::path locate_suite(const std::string& name) {
  std::error_code closed;  // a shipped suite runs even from a folder that the user may not enter
  if (fs::exists(name, closed) && !fs::is_directory(name)) return name;
  const auto folder = data_folder() / "suites";
  std::vector<std::string> shipped;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != ".toml") continue;
    const auto file = entry.path().filename().string();
    shipped.push_back(entry.path().stem());
    for (const auto& form : {shipped.back(), file, "suites/" + file}) {
      if (equal_ignoring_case(form, name)) return fs::canonical(entry.path());
    }
  }
  if (name.find('/') != std::string::npos) return name;  // reading it reports the cause
  std::ranges::sort(shipped);
  throw InputError({name}, "no such file or shipped suite" + suggestion(name, shipped));
}

fs::path existing(const fs::path& file, const Toml& entry) {
  auto path = file.parent_path() / entry.text();
  if (!fs::exists(path)) entry.fail(fmt::format("there is no file or folder {}", path.string()));
  std::error_code ignored;
  return fs::equivalent(path, path.lexically_normal(), ignored) ? path.lexically_normal() : path;
}

void list_suite(const fs::path& file, std::set<fs::path>& visited, std::vector<SuiteFile>& files,
                int depth = 0) {
  constexpr int deepest = 64;
  if (depth > deepest)
    throw InputError({file}, fmt::format("suites include each other deeper than the limit of {}", deepest));
  if (!visited.insert(fs::weakly_canonical(file)).second) return;
  const auto document = Toml::read(file);
  if (const auto kernel = document.find("kernel"); kernel && kernel->is_list() && !document.find("presets")) {
    kernel->fail("this is a kernel file, not a suite; list it in a suite's \"kernels\"");
  }
  document.allow_keys({"name", "description", "include", "quantities", "kernels", "presets", "source",
                       "stand_in", "events", "extra_events", "rates", "costs"});
  const auto included = document.items_at("include");
  for (const auto& entry : included) list_suite(existing(file, entry), visited, files, depth + 1);
  if (!included.empty() && !document.find("kernels") && !document.find("presets")) return;
  const auto source_at = [&](std::string_view key) {
    const auto value = document.find(key);
    return value ? std::optional(static_cast<SourceName>(value->choice(source_names))) : std::nullopt;
  };
  files.push_back({file, source_at("source"), source_at("stand_in")});
  for (const auto& entry : document.items_at("events"))
    files.back().events.push_back({entry.text(), entry.where()});
}

/// Suites can name the same files. Every file counts once.
class SuiteReader {
 public:
  SuiteReader(const MachineValues& machine, const Survey& survey) : machine_(machine), survey_(survey) {
    suite_.quantities = shipped_quantities();
    for (const auto& file : toml_files(data_folder() / "suites/quantities")) first_visit(file);
  }

  std::string add(const fs::path& file) {
    const auto document = Toml::read(file);
    for (const auto& entry : document.items_at("quantities")) {
      for (const auto& path : toml_files(existing(file, entry))) {
        if (first_visit(path)) add_quantities(path);
      }
    }
    for (const auto& entry : document.at("kernels").items()) {
      for (const auto& path : toml_files(existing(file, entry))) {
        if (first_visit(path)) add_kernels(path);
      }
    }
    for (const auto& entry : document.at("presets").items()) {
      const auto& quantity = named_quantity(suite_.quantities, entry.text(), entry.where());
      if (find_quantity(suite_.wanted, quantity.name) == nullptr) suite_.wanted.push_back(quantity);
    }
    if (suite_.kernels.empty()) document.fail("the suite has no kernels");
    add_settings(document);
    return document.find("name") ? document.text_at("name") : file.stem().string();
  }

  Suite finish(std::string name) {
    suite_.name = std::move(name);
    return std::move(suite_);
  }

 private:
  bool first_visit(const fs::path& path) { return visited_.insert(fs::weakly_canonical(path)).second; }

  /// The kernels that were read before cannot have named them.
  void add_quantities(const fs::path& path) {
    const auto before = suite_.quantities.size();
    read_quantities(path, suite_.quantities);
    const auto added = std::span(suite_.quantities).subspan(before);
    for (auto& kernel : suite_.kernels) {
      for (const auto& quantity : added) {
        if (quantity.zero_unless_named && !quantity.derived) kernel.expect[quantity.name] = 0;
      }
      derive_quantities(added, kernel.expect);
    }
  }

  void add_kernels(const fs::path& path) {
    for (auto& kernel : read_kernels(path, suite_.quantities, machine_, survey_, &expansion_)) {
      const auto [earlier, fresh] = names_.try_emplace(kernel.arch + " " + kernel.name, kernel.where);
      if (!fresh) {
        throw InputError(kernel.where, fmt::format("kernel \"{}\" is already defined at {}", kernel.name,
                                                   earlier->second.text()));
      }
      suite_.kernels.push_back(std::move(kernel));
    }
  }

  void add_settings(const Toml& document) {
    for (const auto& entry : document.items_at("extra_events"))
      suite_.extra_events.push_back({entry.text(), entry.where()});
    add_tables(document, "rates", suite_.rates);
    add_tables(document, "costs", suite_.costs);
  }

  void add_tables(const Toml& document, std::string_view key, std::vector<RateTable>& tables) const {
    for (const auto& entry : document.items_at(key)) {
      entry.allow_keys({"title", "quantity", "rows", "columns", "families", "inverse", "baseline", "role"});
      const auto quantity = entry.at("quantity");
      tables.push_back({entry.at("title").text(),
                        named_quantity(suite_.quantities, quantity.text(), quantity.where()).name,
                        entry.at("rows").text(), entry.at("columns").text(), entry.texts_at("families"),
                        entry.find("inverse") && entry.at("inverse").flag(), entry.text_at("baseline")});
      if (const auto role = entry.find("role"))
        tables.back().role = static_cast<TableRole>(role->choice(table_role_names));
    }
  }

  const MachineValues& machine_;
  const Survey& survey_;
  Suite suite_;
  Expansion expansion_;
  std::set<fs::path> visited_;
  std::map<std::string, Location> names_;
};

}  // namespace

std::vector<SuiteFile> list_suites(std::span<const std::string> names) {
  std::set<fs::path> visited;
  std::vector<SuiteFile> files;
  for (const auto& name : names) list_suite(locate_suite(name), visited, files);
  if (files.empty()) throw InputError({join(names)}, "the suite has no kernels");
  return files;
}

Suite read_suites(std::span<const SuiteFile> files, const MachineValues& machine, const Survey& survey) {
  SuiteReader reader(machine, survey);
  const auto titles = texts_of(files, [&](const SuiteFile& file) { return reader.add(file.path); });
  return reader.finish(join(titles, "+"));
}

std::vector<Kernel> read_kernel_tree(const fs::path& path, std::span<const Quantity> quantities,
                                     const MachineValues& machine) {
  std::vector<Kernel> kernels;
  for (const auto& file : toml_files(path)) {
    std::ranges::move(read_kernels(file, quantities, machine), std::back_inserter(kernels));
  }
  return kernels;
}

}  // namespace catkit
