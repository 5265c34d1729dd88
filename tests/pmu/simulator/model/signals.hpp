// Signals: what an instruction or a cycle does, as numbers. A model's events are formulas over them.
#pragma once

#include <regex.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace catkit::simulator {

/// The signals that the simulator sets. A model defines all others.
enum Signal : std::size_t {
  // Of an instruction.
  instructions,
  loads,
  stores,
  locked,
  branch,
  conditional,
  indirect,
  taken,
  mispredicted,
  fused,  ///< a conditional branch that shares a micro-operation with the instruction before it
  x87,
  xmm,  ///< its widest vector register
  ymm,
  zmm,
  l1_miss,  ///< these three are shares, of its access to data
  l2_miss,
  l3_miss,
  peer,           ///< another core supplies the line
  peer_modified,  ///< and has modified it
  upgrade,        ///< a store to a line that another core holds too
  remote,         ///< the line comes from another NUMA node
  first_tlb_miss,
  tlb_miss,
  huge_page,
  contiguous_page,
  fetch_miss,  ///< its own line had not been fetched ahead
  l1_fill,     ///< lines fetched, with those after its own
  l2_fill,     ///< those of them that missed L2
  l3_fill,
  fetch_tlb_miss,
  // Of a cycle.
  cycles,
  slots,   ///< the issue width
  issued,  ///< micro-operations, those on a wrong path included
  executed,
  retired,
  completed,  ///< instructions
  dividing,
  recovering,
  built_in_signals,
};

using Signals = std::array<float, 160>;

/// A sum of products, written "2 fma double + add - sub". `!name` is 1 less the signal.
class SignalFormula {
 public:
  SignalFormula() = default;
  /// Throws std::runtime_error for a word that is neither a number nor one of `names`.
  SignalFormula(std::string_view text, const std::vector<std::string>& names);

  [[nodiscard]] double operator()(const Signals& signals) const;

 private:
  struct Factor {
    std::size_t signal;
    bool negated;
  };
  struct Product {
    double weight = 1;
    std::vector<Factor> factors;
  };
  std::vector<Product> products_;
};

/// A model's own signals: classes of mnemonics, and formulas over earlier signals.
class SignalTable {
 public:
  SignalTable();

  void add_class(const std::string& name, const std::string& pattern);
  void add_formula(const std::string& name, std::string_view text);
  [[nodiscard]] SignalFormula formula(std::string_view text) const { return {text, names_}; }

  /// Sets the classes that the mnemonic is in.
  void classify(const char* mnemonic, Signals& signals) const;
  /// Sets the signals that formulas define.
  void derive(Signals& signals) const;

 private:
  std::size_t add_name(const std::string& name);

  std::vector<std::string> names_;
  std::vector<std::pair<std::size_t, regex_t>> classes_;
  std::vector<std::pair<std::size_t, SignalFormula>> formulas_;
};

}  // namespace catkit::simulator
