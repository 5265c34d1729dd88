#include "catkit/validate/compare/node.hpp"

#include <fmt/core.h>

#include <mutex>
#include <unordered_map>

#include "catkit/base/parallel.hpp"
#include "catkit/base/text.hpp"
#include "catkit/validate/fit/explanation.hpp"
#include "catkit/validate/observations/judgement.hpp"
#include "catkit/validate/observations/loading.hpp"

namespace catkit {
namespace {

namespace fs = std::filesystem;

/// cat-run leaves preset tables beside its recordings, and with --csv a copy of each.
bool holds_counts(const fs::path& file) {
  const auto extension = lower(file.extension().string());
  std::error_code ignored;
  return extension == ".json" ||
         (extension == ".csv" && !fs::exists(fs::path(file).replace_extension(".json"), ignored));
}

void add_folder(const fs::path& folder, std::vector<std::string>& files,
                std::vector<UnreadableInput>& unreadable) {
  std::error_code fault;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator at(folder, fault), end; !fault && at != end; at.increment(fault))
    entries.push_back(*at);
  if (fault) unreadable.push_back({folder, folder.string() + ": cannot list: " + fault.message()});
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.path().native(); });
  for (const auto& entry : entries) {
    if (entry.path().filename().native().starts_with('.')) continue;
    if (entry.is_directory(fault)) {
      if (!entry.is_symlink(fault)) add_folder(entry, files, unreadable);
    } else if (!entry.is_other(fault) && holds_counts(entry)) {
      files.push_back(entry.path());
    }
  }
}

/// Steady zeros prove little beside events that were unsteady wherever they had something to count.
bool has_steady_counts(const Observations& observations, std::size_t row, double floor) {
  const auto steady = [&](const ObservedEvent& event) { return is_usable(event, row); };
  const auto counts = [&](const ObservedEvent& event) {
    return steady(event) && event.values[row] > floor * observations.kernels[row].resolution;
  };
  const auto& events = observations.events;
  return std::ranges::any_of(events, counts) || (!events.empty() && std::ranges::all_of(events, steady));
}

/// Footprints follow the caches that timing found, so a name alone does not say what a kernel did.
std::vector<NodeKernel> kernels_of(const Observations& observations, const CacheModel& model, double floor) {
  const auto caches = fmt::format("\n{} {} {}", model.l1i.bytes, model.l1d.bytes, model.last.bytes);
  std::unordered_map<std::string, int> repeats;
  std::vector<NodeKernel> kernels;
  for (std::size_t row = 0; row < observations.kernels.size(); ++row) {
    const auto& kernel = observations.kernels[row];
    auto work = kernel.name + caches;
    if (const auto bytes = kernel.parameters.find("memory.bytes"); bytes != kernel.parameters.end())
      work += '\n' + bytes->second;
    std::vector<double> expected;
    for (const auto& quantity : observations.quantities) {
      if (quantity.expected[row] > 0) expected.push_back(quantity.expected[row]);
    }
    const bool table = observations.source == Origin::imported;
    if (!table) work.append(reinterpret_cast<const char*>(expected.data()), expected.size() * sizeof(double));
    const auto repeat = repeats[work]++;
    kernels.push_back({kernel.name, std::hash<std::string>{}(work) + repeat, kernel.resolution,
                       has_steady_counts(observations, row, floor)});
    if (table) kernels.back().work = std::move(expected);
  }
  return kernels;
}

NodeEvent shortened(const ObservedEvent& event) {
  NodeEvent result{event.name};
  std::array<std::size_t, status_names.size()> failures{};
  for (const auto status : event.statuses) {
    if (status != Status::counted) ++failures[static_cast<std::size_t>(status)];
  }
  result.failure = static_cast<Status>(std::ranges::max_element(failures) - failures.begin());
  if (result.failure == Status::counted &&
      std::ranges::all_of(event.values, [](double value) { return value == 0; }))
    return result;
  result.readings.reserve(event.values.size());
  for (std::size_t row = 0; row < event.values.size(); ++row) {
    result.readings.push_back({is_usable(event, row) ? event.values[row] : not_known, event.spread(row)});
  }
  return result;
}

Node node_of(const std::string& file, LoadedFile loaded) {
  const auto& observations = loaded.observations;
  Node node{.file = file, .header = std::move(loaded.recording)};
  node.floor = event_floor(observations);
  node.kernels = kernels_of(observations, node.header.cache_model.value_or(CacheModel{}), node.floor);
  for (const auto& quantity : observations.quantities) {
    if (quantity.requested) node.presets.push_back(quantity.preset.empty() ? quantity.name : quantity.preset);
  }
  auto& header = node.header;
  header.source = observations.source;
  header.pmu = observations.pmu;
  for (const auto& kernel : header.kernels) {
    if (kernel.status == KernelStatus::failed) node.failed.push_back(kernel.name);
  }
  header.kernels = decltype(header.kernels)();
  header.events = decltype(header.events)();
  header.groups = decltype(header.groups)();
  header.quantities = decltype(header.quantities)();
  header.dropped = observations.uncounted;
  header.dropped.shrink_to_fit();
  for (const auto& event : observations.events) {
    if (!std::ranges::all_of(event.values, [](double value) { return std::isnan(value); })) {
      node.events.push_back(shortened(event));
    } else if (!event.statuses.empty()) {
      header.dropped.push_back({event.name, event.statuses[0]});
    }
  }
  if (std::error_code gone; !fs::is_regular_file(file, gone))
    node.piped = std::make_shared<Observations>(std::move(loaded.observations));
  return node;
}

}  // namespace

Observations Node::observations(const LoadOptions& options) const {
  if (piped) return *piped;
  KernelNames seen;
  auto whole = load_file(file, options, seen).observations;
  if (whole.kernels.size() != kernels.size()) throw InputError({file}, "changed while it was being read");
  return whole;
}

const NodeEvent* Node::event(std::string_view event_name) const {
  const auto found = std::ranges::lower_bound(events, event_name, {},
                                              [](const auto& each) { return std::string_view(each.name); });
  return found != events.end() && found->name == event_name ? &*found : nullptr;
}

const DroppedEvent* Node::dropped(std::string_view event_name) const {
  const auto found = std::ranges::find(header.dropped, event_name, &DroppedEvent::name);
  return found == header.dropped.end() ? nullptr : &*found;
}

bool Node::exact() const { return is_stand_in(header.source); }

bool Node::disturbed() const { return header.disturbed == true; }

std::vector<std::string> input_files(std::span<const std::string> inputs,
                                     std::vector<UnreadableInput>& unreadable) {
  std::vector<std::string> files;
  std::error_code fault;
  for (const auto& input : inputs) {
    const auto before = files.size() + unreadable.size();
    fs::is_directory(input, fault) ? add_folder(input, files, unreadable) : files.push_back(input);
    if (files.size() + unreadable.size() == before)
      unreadable.push_back({input, input + ": holds no recording (.json) or table of counts (.csv)"});
  }
  // A file that is named twice must not vote twice.
  std::set<fs::path> seen;
  std::erase_if(files, [&](const std::string& file) {
    const auto real = fs::canonical(file, fault);
    return !fault && !seen.insert(real).second;
  });
  return files;
}

std::vector<Node> read_nodes(std::span<const std::string> files, const LoadOptions& options,
                             std::vector<UnreadableInput>& unreadable) {
  std::vector<Node> nodes(files.size());
  std::vector<std::string> faults(files.size());
  KernelNames seen;
  std::mutex seen_lock;
  for_each_index(files.size(), [&](std::size_t i) {
    try {
      KernelNames names;
      nodes[i] = node_of(files[i], load_file(files[i], options, names));
      const std::scoped_lock lock(seen_lock);
      seen.merge(names);
    } catch (const InputError& error) {
      faults[i] = error.what();
    }
  });
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!faults[i].empty()) unreadable.push_back({files[i], faults[i]});
  }
  std::erase_if(nodes, [](const Node& node) { return node.file.empty(); });
  if (!nodes.empty()) check_ignored(options, seen);
  return nodes;
}

}  // namespace catkit
