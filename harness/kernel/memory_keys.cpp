#include "catkit/harness/kernel/memory_keys.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

namespace catkit {
namespace {

constexpr std::size_t most_bytes = std::size_t{1} << 34;  // so that a node's number fits 32 bits
constexpr std::size_t most_zeros = std::size_t{1} << 39;  // 16,384 huge pages of 32 MiB
constexpr std::array<std::string_view, 5> memory_fills{"ones", "untouched", "chain", "jumps", "zeros"};
constexpr std::array<std::string_view, 2> table_fills{"indices", "outcomes"};
constexpr std::array<std::string_view, 3> page_sizes{"small", "huge", "contiguous"};
constexpr std::array<std::string_view, 3> node_names{"local", "remote", "expansion"};
constexpr std::array<std::string_view, 2> orders{"random", "sequential"};

/// The fields of one key, gathered from every layer that has it.
class Fields {
 public:
  Fields(std::span<const Toml> layers, std::string_view key, std::initializer_list<std::string_view> allowed,
         const Bindings& bindings)
      : bindings_(bindings) {
    for (const auto& layer : layers) {
      if (const auto table = layer.find(key)) {
        table->allow_keys(allowed);
        tables_.push_back(*table);
      }
    }
  }

  [[nodiscard]] bool empty() const { return tables_.empty(); }

  [[nodiscard]] std::optional<Toml> find(std::string_view field) const { return innermost(tables_, field); }

  void read(std::string_view field, std::size_t& into, std::size_t least, std::size_t most) const {
    const auto value = find(field);
    if (!value) return;
    const double number = std::floor(bindings_.number(*value));
    check(number >= static_cast<double>(least) && number <= static_cast<double>(most), field,
          fmt::format("must be from {} to {}, not {}", least, most, number));
    into = static_cast<std::size_t>(number);
  }

  template <typename Choice>
  void read(std::string_view field, Choice& into, std::span<const std::string_view> names) const {
    if (const auto value = find(field)) into = static_cast<Choice>(value->choice(names));
  }

  void check(bool holds, std::string_view field, std::string_view rule) const {
    if (!holds) find(field).value_or(tables_.back()).fail(fmt::format("{} {}", field, rule));
  }

 private:
  const Bindings& bindings_;
  std::vector<Toml> tables_;  // innermost last
};

MemorySpec memory_spec(const Fields& fields, std::string_view arch) {
  MemorySpec spec;
  fields.read("fill", spec.fill, memory_fills);
  const bool jumps = spec.fill == MemorySpec::Fill::jumps;
  const bool zeros = spec.fill == MemorySpec::Fill::zeros;
  fields.read("bytes", spec.bytes, 8, jumps ? widest_jumps : zeros ? most_zeros : most_bytes);
  fields.read("pages", spec.pages, page_sizes);
  fields.read("stride", spec.stride, 8, most_bytes);
  fields.read("order", spec.order, orders);
  fields.read("block", spec.block, 0, most_bytes);
  fields.read("stagger", spec.stagger, 0, spec.stride);
  fields.read("hops", spec.hops, 1, 1 << 20);
  fields.read("nops", spec.nops, 0, 1 << 20);
  fields.read("orders", spec.orders, 1, 8);
  fields.read("node", spec.node, node_names);
  fields.check(!zeros || spec.pages != PageSize::contiguous, "pages", "of zeros are small or huge");
  fields.check(spec.stride % 8 == 0, "stride", "must be a multiple of 8");
  fields.check(spec.stagger % 8 == 0, "stagger", "must be a multiple of 8");
  fields.check(spec.block == 0 || spec.block >= spec.stride, "block", "must be 0, or at least the stride");
  if (!jumps && spec.fill != MemorySpec::Fill::chain) return spec;
  fields.check(spec.nodes() > 0, "bytes",
               fmt::format("must be at least {} for this chain", spec.stride * (jumps ? spec.hops : 1)));
  const auto room = spec.stagger != 0 ? spec.stagger : spec.stride;
  fields.check(jumps || 8 * spec.orders <= room, "orders",
               fmt::format("take 8 bytes each, but a node has {}", room));
  fields.check(
      !jumps || jump_node_bytes(arch, spec.nops) <= room, "nops",
      fmt::format("and a jump take {} bytes, but a node has {}", jump_node_bytes(arch, spec.nops), room));
  return spec;
}

TableSpec table_spec(const Fields& fields, const Bindings& bindings) {
  TableSpec spec;
  fields.read("fill", spec.fill, table_fills);
  const bool indices = spec.fill == TableSpec::Fill::indices;
  spec.bits = indices ? 32 : 8;
  fields.check(fields.find("count").has_value(), "count", "is missing from the table");
  fields.check(!indices || fields.find("range"), "range", "is missing from the table of indices");
  fields.read("count", spec.count, 1, most_bytes / 8);
  fields.read("bits", spec.bits, 8, 64);
  fields.check(spec.bits == 8 || spec.bits == 16 || spec.bits == 32 || spec.bits == 64, "bits",
               "must be 8, 16, 32 or 64");
  fields.read("order", spec.order, orders);
  fields.read("range", spec.range, 1, spec.bits == 64 ? most_bytes : std::size_t{1} << spec.bits);
  fields.read("stride", spec.stride, 0, most_bytes);
  if (const auto share = fields.find("share")) spec.share = bindings.number(*share);
  fields.check(spec.share >= 0 && spec.share <= 1, "share", "must be from 0 to 1");
  return spec;
}

}  // namespace

std::optional<Toml> innermost(std::span<const Toml> layers, std::string_view key) {
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (auto value = layer->find(key)) return value;
  }
  return std::nullopt;
}

std::optional<PartnerSpec> read_partner(std::span<const Toml> layers, const Bindings& bindings) {
  constexpr std::array<std::string_view, 3> distances{"near", "far", "remote"};
  const Fields fields(layers, "partner", {"core", "body", "passes"}, bindings);
  if (fields.empty()) return std::nullopt;
  for (const auto* key : {"body", "passes"})
    fields.check(fields.find(key).has_value(), key, "is missing from the partner");
  const auto body = fields.find("body").value();
  PartnerSpec spec{.body = {bindings.text(body), body.where_text_starts()}};
  fields.read("core", spec.core, distances);
  fields.read("passes", spec.passes, 1, 1 << 30);
  return spec;
}

void read_memory_keys(std::span<const Toml> layers, Bindings& bindings, Kernel& kernel) {
  const Fields memory(
      layers, "memory",
      {"fill", "bytes", "pages", "node", "stride", "order", "orders", "block", "stagger", "hops", "nops"},
      bindings);
  if (!memory.empty()) {
    kernel.memory = memory_spec(memory, kernel.arch);
    kernel.parameters["memory.bytes"] = std::to_string(kernel.memory.bytes);
  }
  bindings.bind("memory.bytes", static_cast<double>(kernel.memory.bytes));
  bindings.bind("memory.stride", static_cast<double>(kernel.memory.stride));
  bindings.bind("memory.nodes", static_cast<double>(kernel.memory.nodes()));
  bindings.bind("memory.node_bits", std::bit_width(kernel.memory.nodes() - 1));
  bindings.bind("memory.hops", static_cast<double>(kernel.memory.hops));
  bindings.bind("memory.nops", static_cast<double>(kernel.memory.nops));
  const Fields table(layers, "table", {"fill", "count", "bits", "order", "range", "stride", "share"},
                     bindings);
  if (table.empty()) return;
  kernel.table = table_spec(table, bindings);
  bindings.bind("table.count", static_cast<double>(kernel.table.count));
}

}  // namespace catkit
