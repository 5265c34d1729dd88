#include "catkit/harness/kernel/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/harness/kernel/memory_keys.hpp"

namespace catkit {
namespace {

constexpr std::size_t most_kernels = 20'000;
constexpr long most_passes = 1 << 20;
constexpr std::size_t most_parameters = 256;
constexpr std::size_t most_includes = 64;
constexpr std::size_t longest_label = 4096;
constexpr std::array<std::string_view, 3> arch_names{"x86_64", "aarch64", "ptx"};
constexpr std::array<std::string_view, 4> channel_names{"none", "loopback", "local", "file"};

/// Tables of a kernel's keys, from the file's defaults to the most specific.
using Layers = std::vector<Toml>;

void allow_kernel_keys(const Toml& table) {
  table.allow_keys({"name",       "description", "arch",   "requires",     "edges",        "held_out",
                    "parameters", "float_bits",  "unroll", "accumulators", "setup",        "body",
                    "expect",     "memory",      "table",  "warm_up",      "least_passes", "all_cores",
                    "cpus",       "channel",     "leeway", "part",         "partner",      "timed_only"});
}

long whole_number(const Bindings& bindings, const Toml& value, std::string_view key, long most) {
  const double number = bindings.number(value);
  if (number < 1 || number > static_cast<double>(most) || number != std::floor(number)) {
    value.fail(fmt::format("{} must be a whole number from 1 to {}, not {}", key, most, number));
  }
  return static_cast<long>(number);
}

std::uint64_t pass_count(const Layers& layers, std::string_view key, const Bindings& bindings) {
  constexpr double most = 1e9;
  const auto value = innermost(layers, key);
  const double count = value ? std::ceil(bindings.number(*value)) : 0;
  if (count < 0 || count > most)
    value->fail(fmt::format("{} must be from 0 to {}, not {}", key, most, count));
  return static_cast<std::uint64_t>(count);
}

std::size_t bytes_beside_passes(const Kernel& kernel) {
  constexpr std::size_t entry = 96;  // of a map or a list, without its text
  auto bytes = sizeof kernel + 2 * kernel.name.size() + kernel.setup.text.size() + kernel.part.size() +
               (kernel.partner ? kernel.partner->body.text.size() : 0) +
               entry * (kernel.expect.size() + kernel.leeway.size());
  for (const auto* list : {&kernel.features, &kernel.edges, &kernel.cpus}) {
    for (const auto& text : *list) bytes += entry + text.size();
  }
  for (const auto& [name, label] : kernel.parameters) bytes += entry + name.size() + label.size();
  return bytes;
}

struct Parameter {
  std::string name;
  std::vector<Toml> values;
  bool listed;  ///< written as a list, so its value is part of each kernel's name
};

class KernelFile {
 public:
  KernelFile(std::span<const Quantity> quantities, const MachineValues& machine, const Survey& survey,
             Expansion& expansion)
      : quantities_(quantities), survey_(survey), expansion_(expansion), machine_(expansion) {
    std::set<std::string_view> tags;
    for (const auto& quantity : quantities) tags.insert(quantity.edges.begin(), quantity.edges.end());
    edge_tags_.assign(tags.begin(), tags.end());
    for (const auto& [name, value] : machine) machine_.bind(name, value);
  }

  std::vector<Kernel> read(const std::filesystem::path& file) {
    const auto document = Toml::read(file);
    std::size_t includes = 0;
    for (const auto& included : document.items_at("include")) {
      if (++includes > most_includes)
        included.fail(fmt::format("more than the limit of {} includes", most_includes));
      const auto path = file.parent_path() / included.text();
      if (!std::filesystem::exists(path)) included.fail(fmt::format("there is no file {}", path.string()));
      const auto shared = Toml::read(path);
      shared.allow_keys({"defaults", "lists"});
      adopt(shared);
    }
    document.allow_keys({"include", "defaults", "lists", "kernel"});
    adopt(document);
    for (const auto& family : document.items_at("kernel")) expand(family);
    return std::move(kernels_);
  }

 private:
  void adopt(const Toml& document) {
    if (const auto defaults = document.find("defaults")) {
      allow_kernel_keys(*defaults);
      defaults_.push_back(*defaults);
    }
    for (const auto& [name, list] : document.entries_at("lists")) lists_.insert_or_assign("@" + name, list);
  }

  /// The items of `value`, with each "@name" replaced by that list's.
  [[nodiscard]] Parameter parameter(const std::string& name, const Toml& value) const {
    Parameter result{name, {}, value.is_list()};
    for (const auto& item : value.items()) {
      if (!item.is_text() || !item.text().starts_with('@')) {
        result.values.push_back(item);
        continue;
      }
      const auto list = lists_.find(item.text());
      if (list == lists_.end()) {
        const auto known = texts_of(lists_, [](const auto& entry) { return entry.first; });
        item.fail(fmt::format("unknown list \"{}\"{}", item.text(), suggestion(item.text(), known)));
      }
      for (const auto& member : list->second.items()) result.values.push_back(member);
      result.listed = result.listed || list->second.is_list();
      if (result.values.size() > most_kernels) break;
    }
    if (result.values.empty()) value.fail(fmt::format("the parameter {} has no values", name));
    return result;
  }

  void expand(const Toml& family) {
    allow_kernel_keys(family);
    auto layers = defaults_;
    layers.push_back(family);
    std::vector<Parameter> parameters;
    for (const auto& layer : layers) {
      for (const auto& entry : layer.entries_at("parameters")) {
        std::erase_if(parameters, [&](const Parameter& outer) { return outer.name == entry.first; });
        parameters.push_back(parameter(entry.first, entry.second));
        if (parameters.size() > most_parameters)
          entry.second.fail(fmt::format("more than the limit of {} parameters", most_parameters));
        expansion_.steps += parameters.back().values.size();
      }
    }
    std::size_t count = 1;
    for (const auto& each : parameters) count = std::min(count * each.values.size(), most_kernels + 1);
    if (kernels_.size() + count > most_kernels) {
      family.fail(fmt::format("the file expands to more than the limit of {} kernels", most_kernels));
    }
    for (std::size_t index = 0; index < count; ++index) {
      expansion_.bytes +=
          bytes_beside_passes(kernels_.emplace_back(member(layers, parameters, index, count)));
      expansion_.check(family.where());
    }
  }

  Kernel member(Layers layers, const std::vector<Parameter>& parameters, std::size_t index,
                std::size_t count) {
    const auto family = layers.back();
    auto bindings = machine_;
    std::vector<Toml> chosen;
    for (const auto& each : parameters) {
      count /= each.values.size();
      chosen.push_back(each.values[index / count % each.values.size()]);
      bindings.bind(each.name, chosen.back());
      if (chosen.back().is_table()) layers.push_back(chosen.back());
    }
    Kernel kernel{.family = family.at("name").text(), .where = family.at("name").where()};
    bindings.supply(hierarchy_names(), [&](std::string_view name) {
      return hierarchy_value(name, survey_(), kernel.memory, kernel.all_cores);
    });
    if (trim(kernel.family).empty()) family.at("name").fail("name is empty");
    kernel.name = kernel.family;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      // Text that is not listed is a fragment of code or a formula, and does not describe the kernel.
      if (!parameters[i].listed && chosen[i].is_text()) continue;
      const auto& label = kernel.parameters[parameters[i].name] =
          bindings.label(parameters[i].name, chosen[i]);
      if (parameters[i].listed) kernel.name += "/" + label;
      if (label.size() > longest_label)
        chosen[i].fail(fmt::format("a value in a kernel's name is longer than the limit of {} characters",
                                   longest_label));
    }
    const auto required = [&](std::string_view key) {
      auto value = innermost(layers, key);
      if (!value) family.fail(fmt::format("kernel \"{}\" lacks the key \"{}\"", kernel.family, key));
      return *std::move(value);
    };
    kernel.arch = arch_names[required("arch").choice(arch_names)];
    if (const auto value = innermost(layers, "held_out")) kernel.held_out = value->flag();
    if (const auto value = innermost(layers, "float_bits")) {
      kernel.float_bits = static_cast<int>(whole_number(bindings, *value, "float_bits", 64));
      if (kernel.float_bits != 16 && kernel.float_bits != 32 && kernel.float_bits != 64) {
        value->fail("float_bits must be 16, 32 or 64");
      }
    }
    for (const auto& layer : layers) {
      for (const auto& flags : layer.items_at("requires")) {
        auto text = lower(bindings.text(flags));
        std::ranges::replace(text, ',', ' ');  // as one flag, "avx2, fma" would have the kernel skipped
        for (const auto flag : words(text)) kernel.features.emplace_back(flag);
      }
      for (const auto& edge : layer.items_at("edges"))
        kernel.edges.emplace_back(edge_tags_[edge.choice(edge_tags_)]);
    }
    if (const auto value = innermost(layers, "cpus")) kernel.cpus = texts_of(value->items(), &Toml::text);
    if (const auto value = innermost(layers, "all_cores")) kernel.all_cores = value->flag();
    if (const auto value = innermost(layers, "timed_only")) kernel.timed_only = value->flag();
    if (const auto value = innermost(layers, "part")) kernel.part = bindings.text(*value);
    if (const auto value = innermost(layers, "channel"))
      kernel.channel = static_cast<Channel>(value->choice(channel_names));
    read_memory_keys(layers, bindings, kernel);
    write_code(layers, required("body"), index, bindings, kernel);
    kernel.warm_up = pass_count(layers, "warm_up", bindings);
    kernel.least_passes = pass_count(layers, "least_passes", bindings);
    kernel.partner = read_partner(layers, bindings);
    if (kernel.partner && (kernel.all_cores || kernel.partner->passes < 4 * kernel.passes.size()))
      innermost(layers, "partner")
          ->fail("a partner needs passes of 4 times the unroll or more, and no all_cores");
    kernel.expect = expectations(layers, bindings);
    kernel.leeway = leeways(layers, bindings, kernel.expect);
    return kernel;
  }

  void write_code(const Layers& layers, const Toml& body, std::size_t index, Bindings& bindings,
                  Kernel& kernel) {
    long unroll = 1;
    if (const auto value = innermost(layers, "unroll")) {
      const auto turns = value->items();  // a list is taken in turn by the family's kernels
      if (turns.empty()) value->fail("unroll has no values");
      expansion_.steps += turns.size() / 8;
      unroll = whole_number(bindings, turns[index % turns.size()], "unroll", most_passes);
    }
    const auto given = innermost(layers, "accumulators");
    const long accumulators = given ? whole_number(bindings, *given, "accumulators", most_passes) : 12;
    bindings.bind("unroll", static_cast<double>(unroll));
    if (const auto setup = innermost(layers, "setup"))
      kernel.setup = {bindings.text(*setup), setup->where_text_starts()};
    const auto where = body.where_text_starts();
    for (long pass = 0; pass < unroll; ++pass) {
      const auto before = expansion_;
      bindings.bind("pass", static_cast<double>(pass));
      bindings.bind("acc", static_cast<double>(pass % accumulators));
      kernel.passes.push_back({bindings.text(body), where});
      expansion_.bytes += sizeof(Code) + where.file.size() + kernel.passes.back().text.size();
      // The passes are alike, so the first shows at once what they all will take.
      const std::size_t left = pass == 0 ? unroll : 1;
      Expansion{before.bytes + left * (expansion_.bytes - before.bytes),
                before.steps + left * (expansion_.steps - before.steps)}
          .check(where);
      if (pass == 0) kernel.passes.reserve(unroll);
    }
  }

  /// The counts under `key`, by quantity. One that is named but unknown has no value.
  [[nodiscard]] std::map<std::string, std::optional<double>> counts_at(std::string_view key,
                                                                       const Layers& layers,
                                                                       const Bindings& bindings) const {
    std::map<std::string, Toml> declared;
    for (const auto& layer : layers) {
      std::set<std::string_view> given;
      for (const auto& [spelling, value] : layer.entries_at(key)) {
        const auto& name = named_quantity(quantities_, spelling, value.where()).name;
        if (!given.insert(name).second) value.fail(fmt::format("{} is given twice", name));
        declared.insert_or_assign(name, value);
        expansion_.steps += 1 + quantities_.size() / 64;
      }
    }
    std::map<std::string, std::optional<double>> counts;
    for (const auto& [name, value] : declared) {
      const bool unknown = value.is_text() && equal_ignoring_case(value.text(), "unknown");
      const auto& count = counts[name] = unknown ? std::nullopt : bindings.number_if_known(value);
      if (count.value_or(0) < 0) value.fail(fmt::format("{} must not be negative", name));
    }
    return counts;
  }

  [[nodiscard]] std::map<std::string, double> expectations(const Layers& layers,
                                                           const Bindings& bindings) const {
    const auto declared = counts_at("expect", layers, bindings);
    std::map<std::string, double> expect;
    for (const auto& [name, count] : declared) {
      if (count) expect[name] = *count;
    }
    for (const auto& quantity : quantities_) {
      if (quantity.zero_unless_named && !quantity.derived && !declared.contains(quantity.name))
        expect[quantity.name] = 0;
    }
    derive_quantities(quantities_, expect);
    return expect;
  }

  /// A derived quantity is as uncertain as all its terms together.
  [[nodiscard]] std::map<std::string, double> leeways(const Layers& layers, const Bindings& bindings,
                                                      const std::map<std::string, double>& expect) const {
    std::map<std::string, double> leeway;
    for (const auto& [name, count] : counts_at("leeway", layers, bindings)) leeway[name] = count.value_or(0);
    if (leeway.empty()) return leeway;
    for (const auto& quantity : quantities_) {
      if (!quantity.derived || leeway.contains(quantity.name)) continue;
      for (const auto& term : quantity.derived->terms().value_or(std::vector<Term>{}))
        leeway[quantity.name] += std::abs(term.weight) * leeway[term.name];
    }
    std::erase_if(leeway,
                  [&](const auto& entry) { return entry.second == 0 || !expect.contains(entry.first); });
    return leeway;
  }

  std::span<const Quantity> quantities_;
  const Survey& survey_;
  Expansion& expansion_;
  Bindings machine_;
  std::vector<std::string_view> edge_tags_;
  Layers defaults_;
  std::map<std::string, Toml> lists_;
  std::vector<Kernel> kernels_;
};

}  // namespace

std::vector<Kernel> read_kernels(const std::filesystem::path& file, std::span<const Quantity> quantities,
                                 const MachineValues& machine, const Survey& survey, Expansion* shared) {
  Expansion own;
  return KernelFile(quantities, machine, survey, shared != nullptr ? *shared : own).read(file);
}

std::map<std::string, double> expect_per_iteration(const Kernel& kernel,
                                                   std::span<const Quantity> quantities) {
  auto expect = kernel.expect;
  for (auto& [name, count] : expect) {
    count = count * static_cast<double>(kernel.passes.size()) + find_quantity(quantities, name)->loop;
  }
  return expect;
}

}  // namespace catkit
