#include "catkit/harness/sources/gpu/ptx.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "catkit/base/file.hpp"
#include "catkit/base/process.hpp"
#include "catkit/base/text.hpp"

namespace catkit::gpu {
namespace {

struct Bank {
  char letter;
  const char* type;
  unsigned long one;
  const char* fold;  ///< sets %word from a register of the bank
};

constexpr int bank_size = 16;
constexpr std::array<Bank, 5> banks{
    {{'s', "b16", 0x3c00, "mov.b32 %word, {{{0}, {0}}};"},
     {'h', "b32", 0x3c003c00, "mov.b32 %word, {0};"},
     {'f', "f32", 0x3f800000, "mov.b32 %word, {0};"},
     {'d', "f64", 0x3ff0000000000000, "mov.b64 {{%word, %high}}, {0}; xor.b32 %word, %word, %high;"},
     {'r', "b32", 1, "mov.b32 %word, {0};"}}};

// ptxas optimises. Registers are loaded from memory, at an address that differs between lanes, so that it
// knows nothing of their values; and all of them reach one store, so that it can drop no work.
constexpr std::string_view prologue = R"(
(.param .u64 initial, .param .u64 sink, .param .u64 memory, .param .u64 mask, .param .u64 first, .param .u32 count)
{
.reg .pred %p<4>, %again;
.reg .b32 %left, %lane, %word, %high, %all;
.reg .b64 %memory, %mask, %slot, %threads, %thread, %at, %frame;
ld.param.u64 %memory, [memory];
ld.param.u64 %mask, [mask];
ld.param.u32 %left, [count];
mov.u32 %word, %ctaid.x;
mov.u32 %high, %ntid.x;
mov.u32 %lane, %tid.x;
mad.lo.u32 %word, %word, %high, %lane;
cvt.u64.u32 %thread, %word;
mov.u32 %word, %nctaid.x;
mul.wide.u32 %threads, %word, %high;
ld.param.u64 %slot, [first];
mad.lo.u64 %slot, %slot, %threads, %thread;
and.b32 %lane, %lane, 31;
ld.param.u64 %frame, [initial];
mad.wide.u32 %frame, %lane, 8, %frame;)";

constexpr std::string_view loop_end = R"(sub.u32 %left, %left, 1;
setp.ne.u32 %again, %left, 0;
@%again bra catkit_loop;
mov.b32 %all, 0;)";

constexpr std::string_view epilogue = R"(ld.param.u64 %frame, [sink];
mad.lo.u64 %frame, %thread, 4, %frame;
st.global.b32 [%frame], %all;
ret;
})";

/// PTX text that remembers which kernel, and which line of its file, each of its own lines came from.
class Listing {
 public:
  struct Origin {
    std::size_t kernel;
    const Location* where;
    int line;
  };

  void add(std::string_view text, std::size_t kernel, const Location& where, int line_step = 0) {
    int line = where.line;
    for (const auto part : split(text, '\n')) {
      text_.append(part).push_back('\n');
      origins_.push_back({kernel, &where, line});
      line += line_step;
    }
  }

  void add_kernel(const Kernel& kernel, std::size_t index) {
    const auto frame = [&](std::string_view text) { add(text, index, kernel.where); };
    const auto mentions = [&](const std::string& name) {
      const auto in = [&](const Code& code) { return code.text.find(name) != std::string::npos; };
      return in(kernel.setup) || std::ranges::any_of(kernel.passes, in);
    };
    frame(fmt::format(".visible .entry {}{}", entry_name(index), prologue));
    std::vector<std::string> folds;
    for (std::size_t bank = 0; bank < banks.size(); ++bank) {
      const auto& [letter, type, one, fold] = banks[bank];
      frame(fmt::format(".reg .{} %{}<{}>;", type, letter, bank_size));
      for (int number = 0; number < bank_size; ++number) {
        const auto name = fmt::format("%{}{}", letter, number);
        if (!mentions(name)) continue;
        frame(fmt::format("ld.volatile.global.{} {}, [%frame + {}];", type, name, bank * 32 * 8));
        folds.push_back(fmt::format(fmt::runtime(fold), name) + " add.u32 %all, %all, %word;");
      }
    }
    add(kernel.setup.text, index, kernel.setup.where, 1);
    frame("catkit_loop: .pragma \"nounroll\";");
    for (const auto& pass : kernel.passes) {
      frame("{");
      add(pass.text, index, pass.where, 1);
      frame("} add.u64 %slot, %slot, %threads;");
    }
    frame(loop_end);
    frame(join(folds, "\n"));
    frame(epilogue);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

  /// Gives each kernel its first error among lines such as "ptxas x.ptx, line 7; error   : Unknown symbol".
  /// False if ptxas blamed none.
  bool blame(std::string_view messages, int header_lines, std::vector<std::string>& errors) const {
    bool blamed = false;
    for (const auto message : split(messages, '\n')) {
      const auto at = message.find(", line ");
      const auto cause = message.find(": ", at);
      if (cause == std::string_view::npos || message.find("; warning") != std::string_view::npos) continue;
      std::size_t line = 0;
      std::from_chars(message.data() + at + 7, message.data() + cause, line);
      line -= header_lines + 1;
      if (line >= origins_.size() || !errors[origins_[line].kernel].empty()) continue;
      const auto& origin = origins_[line];
      errors[origin.kernel] =
          fmt::format("{}:{}: {}", origin.where->file, origin.line, message.substr(cause + 2));
      blamed = true;
    }
    return blamed;
  }

 private:
  std::string text_;
  std::vector<Origin> origins_;
};

/// Hopper's own tensor instructions need the target that no other GPU runs.
std::string target_name(int capability) {
  return fmt::format("sm_{}{}", capability, capability == 90 ? "a" : "");
}

}  // namespace

std::vector<unsigned long> initial_values() {
  std::vector<unsigned long> values;
  for (const auto& bank : banks) values.insert(values.end(), 32, bank.one);
  return values;
}

std::vector<std::string> features_of(int capability) {
  std::vector<std::string> features{target_name(capability)};
  for (const int level : {70, 75, 80, 86, 89, 90}) {
    if (level <= capability) features.push_back(fmt::format("sm_{}", level));
  }
  return features;
}

std::string entry_name(std::size_t index) { return fmt::format("kernel{}", index); }

std::string ptxas_version() try {
  const auto banner = run_program({"ptxas", "--version"}).out;
  const auto from_release = std::string_view(banner).substr(std::min(banner.find("release"), banner.size()));
  return "ptxas " + std::string(split(from_release, '\n')[0]);
} catch (const Unavailable& error) {
  throw Unavailable(std::string(error.what()) + "; put the CUDA toolkit's bin folder on PATH");
}

Module assemble_ptx(std::span<const Kernel* const> kernels, int capability) {
  // 8.5 is the PTX of CUDA 12.6, the oldest toolkit with the range profiler.
  const auto header = fmt::format(".version 8.5 .target {} .address_size 64\n",
                                  capability > newest_capability ? "sm_90" : target_name(capability));
  const ScratchFolder folder;
  const auto cubin = folder.path() / "kernels.cubin";
  Module module{.errors = std::vector<std::string>(kernels.size())};
  for (;;) {
    Listing listing;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      if (kernels[i] != nullptr && module.errors[i].empty()) listing.add_kernel(*kernels[i], i);
    }
    if (listing.text().empty()) return module;
    const auto result = run_program({"ptxas", "--gpu-name", target_name(capability), "--output-file", cubin,
                                     folder.write("kernels.ptx", header + listing.text())});
    if (result.status == 0) break;
    if (!listing.blame(result.err, 1, module.errors)) {
      throw Unavailable(fmt::format("ptxas failed: {:.500}", trim(result.err)));
    }
  }
  module.cubin = read_file(cubin, 1024 * mebibyte);
  return module;
}

}  // namespace catkit::gpu
