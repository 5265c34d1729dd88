#include "catkit/harness/kernel/assembler.hpp"

#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/process.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/frame.hpp"
#include "catkit/harness/presets/formula.hpp"

namespace catkit {
namespace {

std::string section_name(std::size_t index) { return fmt::format("kernel{}", index); }

/// The symbol that a relocation section's first entry needs.
std::string relocated_symbol(Elf* elf, Elf_Scn* section, const GElf_Shdr& header) {
  auto* symbols = elf_getscn(elf, header.sh_link);
  GElf_Rela relocation{};
  GElf_Shdr symbols_header{};
  GElf_Sym symbol{};
  gelf_getrela(elf_getdata(section, nullptr), 0, &relocation);
  gelf_getshdr(symbols, &symbols_header);
  gelf_getsym(elf_getdata(symbols, nullptr), static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol);
  const char* name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
  return name == nullptr ? "" : name;
}

/// Each section by name. Nothing links the code, so a section with a relocation gets an error.
std::map<std::string, Assembled> read_sections(std::string object) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(object.data(), object.size()), elf_end);
  std::size_t names = 0;
  if (!elf || elf_getshdrstrndx(elf.get(), &names) != 0)
    throw Unavailable("the assembler wrote no ELF object");
  std::map<std::string, Assembled> sections;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    const std::string name = elf_strptr(elf.get(), names, header.sh_name);
    if (header.sh_type == SHT_RELA) {
      const auto symbol = relocated_symbol(elf.get(), section, header);
      sections[name.substr(std::string_view(".rela").size())].error =
          symbol.empty() ? "it uses an absolute address, or a label in another section"
                         : fmt::format("\"{}\" is neither a register nor a local label", symbol);
    } else if (const auto* data = elf_getdata(section, nullptr); data != nullptr && data->d_buf != nullptr) {
      sections[name].code.assign(static_cast<const char*>(data->d_buf), data->d_size);
    }
  }
  return sections;
}

std::string first_complaint(const ProgramResult& result) {
  for (const auto line : split(result.err, '\n')) {
    if (lower(line).find("error: ") == std::string::npos) continue;
    const bool twice = line.find("already defined") != std::string::npos;
    return std::string(line) + (twice ? "; in an unrolled body, number the labels (1: and 1b)" : "");
  }
  return fmt::format("exit status {}: {:.200}", result.status, trim(result.err));
}

bool ran_into_limit(const ProgramResult& result) {
  const auto says = [&](std::string_view text) { return result.err.find(text) != std::string::npos; };
  return result.status == 128 + SIGXCPU || result.status == 128 + SIGXFSZ ||
         (result.status != 0 && (says("out of memory") || says("memory exhausted")));
}

[[noreturn]] void refuse_kernel(const Kernel& kernel, std::string_view cause) {
  throw InputError(kernel.where, fmt::format("kernel \"{}\" {}", kernel.name, cause));
}

/// 0 unless it is a number, or arithmetic on decimal ones.
double repeat_count(const std::string& text) try {
  char* end = nullptr;
  const auto number = std::strtoll(text.c_str(), &end, 0);
  if (*end == '\0') return static_cast<double>(number);
  const auto formula = Formula::parse(text, Formula::Hyphens::subtract);
  return formula.names().empty() ? formula.evaluate({}) : 0;
} catch (const InputError&) {
  return 0;
}

/// The statements that the text's `.rept` blocks expand to. Those that it takes an assembler to count, as
/// with a symbol, a macro or a condition, are left out.
double repeated_statements(std::string_view text, std::string_view arch) {
  const auto code = lower(text);
  const auto holds = [&](std::string_view part) { return code.find(part) != std::string::npos; };
  if (!holds(".rept") || holds(".if") || holds(".macro") || holds("/*")) return 0;
  std::vector<double> times{1};  // by depth
  double total = 0;
  for (const auto line : split(code, '\n')) {
    if (trim(line).starts_with('#')) continue;
    for (auto statement : split(line.substr(0, line.find(arch == "x86_64" ? "#" : "//")), ';')) {
      statement = trim(statement.substr(statement.rfind(':') + 1));  // without its labels
      if (statement.starts_with(".rept")) {
        times.push_back(times.back() * std::max(0.0, repeat_count(std::string(statement.substr(5)))));
      } else if (statement.starts_with(".irp")) {
        times.push_back(times.back());
      } else if (times.size() > 1 && !statement.empty()) {
        if (statement.starts_with(".endr")) times.pop_back();
        total += times.back();
      }
    }
  }
  return total;
}

/// So many would only use up the assembler's time.
void refuse_endless_repeats(const Kernel& kernel) {
  constexpr double most = 20'000'000;
  double statements = repeated_statements(kernel.setup.text, kernel.arch);
  if (kernel.partner) statements += repeated_statements(kernel.partner->body.text, kernel.arch);
  for (const auto& pass : kernel.passes) statements += repeated_statements(pass.text, kernel.arch);
  if (statements > most)
    refuse_kernel(kernel, fmt::format("repeats more statements than the assembler is allowed ({})", most));
}

class Assembler {
 public:
  Assembler(const std::string& program, std::span<const std::string> cpu_flags)
      : program_(program), flags_(cpu_flags) {}

  /// One call serves all the kernels. If it fails, halving the batch finds the ones at fault, and parts
  /// kernels that only share a label.
  void fill(std::span<const Kernel* const> kernels, std::span<Assembled> results) {
    const auto outcome = invoke(kernels);
    if (ran_into_limit(outcome)) {
      if (kernels.size() == 1)
        refuse_kernel(*kernels[0], "takes more time, memory or disk space than the assembler is allowed");
      // Halving would wait for the limit at each level.
      for (std::size_t i = 0; i < kernels.size(); ++i) fill(kernels.subspan(i, 1), results.subspan(i, 1));
      return;
    }
    bool whole = outcome.status == 0;
    if (whole) {
      auto sections = read_sections(read_file(object_, 1024 * mebibyte));
      for (std::size_t i = 0; i < kernels.size(); ++i) {
        results[i] = std::move(sections[section_name(i)]);
        if (results[i].code.size() <= sizeof(SectionHeader)) results[i].error = "it leaves its section";
        if (!results[i].error.empty()) whole = false;
      }
    }
    if (whole) {
      for (const auto& result : results) code_bytes_ += result.code.size();
      if (code_bytes_ > most_machine_code)
        refuse_kernel(*kernels.back(), "brings the machine code past the limit of 1 GiB");
      return;
    }
    if (kernels.size() > 1) {
      const auto half = kernels.size() / 2;
      fill(kernels.first(half), results.first(half));
      fill(kernels.subspan(half), results.subspan(half));
    } else {
      results[0] = {.error = outcome.status == 0 ? results[0].error : first_complaint(outcome)};
    }
  }

 private:
  static constexpr std::size_t most_machine_code = 1024 * mebibyte;

  [[nodiscard]] ProgramResult invoke(std::span<const Kernel* const> kernels) const {
    std::string source;
    for (std::size_t i = 0; i < kernels.size(); ++i)
      source += framed_source(*kernels[i], section_name(i), flags_);
    std::vector<std::string> command{program_, folder_.write("kernels.s", source), "-o", object_};
    if (program_.find("llvm-mc") != std::string::npos) {
      command.insert(command.end(), {"-filetype=obj", "-triple=" + kernels[0]->arch + "-linux-gnu"});
    }
    // A few bytes of .rept or .skip can ask for any amount of each.
    return run_program(command, ProgramLimits{.cpu_seconds = 3 + 5 * source.size() / mebibyte,
                                              .memory_bytes = 1024 * mebibyte + 64 * source.size(),
                                              .file_bytes = 256 * mebibyte});
  }

  const std::string& program_;
  std::span<const std::string> flags_;
  std::size_t code_bytes_ = 0;
  ScratchFolder folder_;
  std::filesystem::path object_ = folder_.path() / "kernels.o";
};

}  // namespace

std::vector<Assembled> assemble(std::span<const Kernel* const> kernels, const std::string& assembler,
                                std::span<const std::string> cpu_flags) {
  for (const auto* kernel : kernels) refuse_endless_repeats(*kernel);
  std::vector<Assembled> results(kernels.size());
  if (!kernels.empty()) Assembler(assembler, cpu_flags).fill(kernels, results);
  return results;
}

}  // namespace catkit
