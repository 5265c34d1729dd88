#include "catkit/harness/benchmark/run_function.hpp"

#include <link.h>

#include <array>
#include <cstdint>
#include <map>
#include <span>

namespace catkit::hooks {
namespace {

/// In the Itanium C++ ABI, an object starts with a pointer into its table. Before that point lie its type and
/// the offsets of its virtual bases, and after it two destructors, Run, and a fixture's other functions.
/// Nothing records how many there are, so the copy takes far more than a class has.
struct TableCopy {
  static constexpr int before = 64;
  static constexpr int after = 1024;
  static constexpr int run_slot = 2;

  std::array<RunFunction, before + after> slots{};
};

const RunFunction*& table_of(void* benchmark) { return *static_cast<const RunFunction**>(benchmark); }

struct Segment {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
};

/// Empty if no loaded file holds the address.
Segment segment_around(const void* address) {
  Segment found{reinterpret_cast<std::uintptr_t>(address), 0};
  const auto search = [](dl_phdr_info* module, std::size_t, void* result) {
    auto& wanted = *static_cast<Segment*>(result);
    for (const auto& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const auto start = module->dlpi_addr + header.p_vaddr;
      if (header.p_type != PT_LOAD || wanted.start - start >= header.p_memsz) continue;
      wanted = {start, start + header.p_memsz};
      return 1;
    }
    return 0;
  };
  return ::dl_iterate_phdr(search, &found) != 0 ? found : Segment{};
}

/// Word by word, since a sanitizer's memcpy would object to reading past the table.
[[gnu::no_sanitize_address]] void copy_table(const RunFunction* table, Segment segment, TableCopy& copy) {
  for (int slot = -TableCopy::before; slot < TableCopy::after; ++slot) {
    const auto address = reinterpret_cast<std::uintptr_t>(table) + slot * sizeof *table;
    if (address >= segment.start && address + sizeof *table <= segment.end)
      copy.slots[TableCopy::before + slot] = *reinterpret_cast<const volatile RunFunction*>(address);
  }
}

}  // namespace

void replace_run(void* benchmark, RunFunction replacement) {
  auto*& table = table_of(benchmark);
  const auto segment = segment_around(table);
  if (segment.end == 0) return;  // it is a copy already, as in a linked program under cat-stat
  // Never freed, since Google Benchmark destroys its benchmarks at exit.
  static auto* const copies = new std::map<std::pair<const RunFunction*, RunFunction>, TableCopy>;
  const auto run = table[TableCopy::run_slot];
  const auto [entry, added] = copies->try_emplace({table, run});
  auto& slots = entry->second.slots;
  if (added) {
    copy_table(table, segment, entry->second);
    slots.front() = run;
    slots[TableCopy::before + TableCopy::run_slot] = replacement;
  }
  table = &slots[TableCopy::before];
}

RunFunction replaced_run(void* benchmark) { return table_of(benchmark)[-TableCopy::before]; }

}  // namespace catkit::hooks
