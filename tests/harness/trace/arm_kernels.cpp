#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <unordered_map>

#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/channel.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/tests/harness/trace/arm_reader.hpp"
#include "catkit/tests/harness/trace/traced_kernels.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

std::string output_of(const std::vector<std::string>& command) {
  const auto result = run_program(command);
  if (result.status != 0) throw Error(command[0] + " failed: " + result.err);
  return result.out;
}

/// The kernels' code and memory, as the emulated program will have them.
class Image {
 public:
  static constexpr std::uint64_t base = 0x40000000;
  /// Memory of zeros is too large for the file, and is mapped here.
  static constexpr std::uint64_t zeros = 0x10000000;

  std::uint64_t add(std::string_view contents) {
    const auto address = next();
    bytes_ += contents;
    bytes_.resize((bytes_.size() + 4095) / 4096 * 4096);
    return address;
  }

  /// Kernels that ask for the same memory share it, which keeps the image small.
  std::uint64_t add_memory(const MemorySpec& spec, std::uint64_t one) {
    if (spec.fill == MemorySpec::Fill::zeros) return zeros;
    const auto key = fmt::format("{} {} {} {} {} {} {} {} {} {}", one, static_cast<int>(spec.fill),
                                 spec.bytes, spec.stride, static_cast<int>(spec.order), spec.block,
                                 spec.stagger, spec.hops, spec.nops, spec.orders);
    const auto [entry, fresh] = memories_.try_emplace(key, next());
    if (fresh) {
      std::string contents(spec.bytes, '\0');
      generate(spec, "aarch64", one, std::as_writable_bytes(std::span(contents)), next());
      add(contents);
    }
    return entry->second;
  }

  std::uint64_t add_table(const TableSpec& spec) {
    std::string contents(spec.bytes(), '\0');
    generate(spec, std::as_writable_bytes(std::span(contents)));
    return spec.count == 0 ? 0 : add(contents);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  [[nodiscard]] std::uint64_t next() const { return base + bytes_.size(); }

  std::string bytes_;
  std::map<std::string, std::uint64_t> memories_;
};

/// Code that maps a part of the image privately, which undoes what earlier kernels stored there.
std::string map_afresh(std::uint64_t address, std::size_t bytes) {
  const bool anonymous = address == Image::zeros;
  return fmt::format(
      "ldr x0, ={}; ldr x1, ={}; mov x2, #7; mov x3, #{}; mov x4, x19; ldr x5, ={}; mov x8, #222; svc #0\n",
      address, bytes, anonymous ? 0x32 : 0x12, anonymous ? 0 : address - Image::base);
}

/// The addresses in the image that the calls execute, in order.
std::vector<std::uint64_t> emulate(const Image& image, const std::string& calls, int sve_bits) {
  const ScratchFolder scratch;
  const std::string program = scratch.path() / "kernels";
  const std::string log = scratch.path() / "log";
  // x19 holds the image's descriptor; then comes exit(0).
  const auto source = fmt::format(R"(.globl _start
_start: ldr x1, =path; mov x2, #0; mov x8, #56; svc #0; mov x19, x0
{}{}mov x0, #0; mov x8, #93; svc #0
.data
path: .asciz "{}"
)",
                                  map_afresh(Image::base, image.bytes().size()), calls,
                                  scratch.write("image", image.bytes()).string());
  output_of(
      {"aarch64-linux-gnu-gcc", "-nostdlib", "-static", scratch.write("driver.s", source), "-o", program});
  output_of({"env", "QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1", "qemu-aarch64", "-cpu",
             fmt::format("max,sve-default-vector-length={}", sve_bits / 8), "-d", "exec,nochain", "-D", log,
             program});
  std::vector<std::uint64_t> addresses;
  const auto executed = read_file(log, 1024 * mebibyte);
  for (const auto line : split(executed, '\n')) {
    if (!line.starts_with("Trace")) continue;
    const auto address = std::strtoull(&line[line.find('/') + 1], nullptr, 16);
    if (address >= Image::base) addresses.push_back(address);
  }
  return addresses;
}

std::unordered_map<std::uint64_t, std::string> disassemble(const Image& image,
                                                           const std::vector<std::uint64_t>& addresses) {
  std::unordered_map<std::uint64_t, std::string> text_at;
  for (const auto address : addresses) text_at.try_emplace(address);
  std::string code;
  for (const auto& entry : text_at) code.append(image.bytes(), entry.first - Image::base, 4);
  const ScratchFolder scratch;
  const auto listing = output_of({"aarch64-linux-gnu-objdump", "-D", "-z", "-b", "binary", "-m", "aarch64",
                                  "--no-show-raw-insn", scratch.write("code", code)});
  auto entry = text_at.begin();
  for (const auto line : split(listing, '\n')) {
    if (const auto tab = line.find(":\t"); tab != std::string_view::npos)
      (entry++)->second = line.substr(tab + 2);
  }
  return text_at;
}

}  // namespace

std::vector<TracedKernel> trace_arm_kernels(const std::string& folder, int sve_bits) {
  auto kernels =
      read_kernel_tree(source_path("kernels/" + folder), shipped_quantities(), {{"sve_bits", sve_bits}});
  std::erase_if(kernels, [](const Kernel& kernel) { return kernel.arch != "aarch64"; });
  std::vector<const Kernel*> all;
  all.reserve(kernels.size());
  for (const auto& kernel : kernels) all.push_back(&kernel);
  const auto assembled = assemble(all, "aarch64-linux-gnu-as", std::vector<std::string>{"sve"});

  Image image;
  std::string calls;
  std::vector<std::uint64_t> places;
  std::vector<ChannelEnds> channels;
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    if (!assembled[k].error.empty()) throw Error(kernels[k].name + ": " + assembled[k].error);
    const auto one = ones_pattern(kernels[k].float_bits);
    const auto memory = image.add_memory(kernels[k].memory, one);
    const auto table = image.add_table(kernels[k].table);
    places.push_back(image.add(assembled[k].code));
    const auto& ends = channels.emplace_back(open_channel(kernels[k].channel));
    for (const auto* end : {&ends.writing, &ends.reading})
      ::fcntl(end->get(), F_SETFD, 0);  // for the emulator
    calls += map_afresh(memory, kernels[k].memory.bytes);
    calls += fmt::format(
        ".data\n1: .quad {0}, {1}, {1}, {2}, 0, {3}, {5}, {6}\n.text\nldr x0, =1b\nldr x1, ={4}\nblr x1; b "
        "2f; .ltorg; "
        "2:\n",
        iterations_to_trace(kernels[k]), memory, one, table, places[k] + sizeof(SectionHeader),
        ends.writing.get(), ends.reading.get());
  }
  const auto addresses = emulate(image, calls, sve_bits);
  const auto text_at = disassemble(image, addresses);

  ArmReader reader(sve_bits);
  std::vector<TracedKernel> traced;
  std::size_t at = 0;
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    SectionHeader header{};
    std::memcpy(&header, assembled[k].code.data(), sizeof header);
    const auto end = places[k] + header.loop_end;
    traced.push_back({kernels[k]});
    for (; addresses.at(at) != places[k] + header.loop_start; ++at) reader.read(text_at.at(addresses[at]));
    for (Iteration iteration; addresses.at(at) != end; ++at) {
      auto& instruction = iteration.emplace_back(reader.read(text_at.at(addresses[at])));
      instruction.taken =
          instruction.branch && (!instruction.conditional || addresses.at(at + 1) != addresses[at] + 4);
      if (addresses[at] + 4 == end) traced[k].iterations.push_back(std::exchange(iteration, {}));
    }
  }
  return traced;
}

}  // namespace catkit::test
