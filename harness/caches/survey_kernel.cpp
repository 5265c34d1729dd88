#include "catkit/harness/caches/survey_kernel.hpp"

#include <algorithm>

#include "catkit/base/cpu.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/harness/kernel/assembler.hpp"

namespace catkit {

SurveyKernel::SurveyKernel(std::string_view name, const std::string& assembler) {
  const auto file = data_folder() / "kernels/survey" / (std::string(host_arch) + ".toml");
  const auto kernels = read_kernels(file, shipped_quantities(), {});
  const auto found = std::ranges::find(kernels, name, &Kernel::name);
  if (found == kernels.end()) throw Unavailable(file.string() + " lacks the kernel " + std::string(name));
  kernel = *found;
  auto assembled = assemble(std::array<const Kernel*, 1>{&kernel}, assembler, {})[0];
  if (!assembled.error.empty())
    throw Unavailable("the survey's kernel does not assemble: " + assembled.error);
  code = std::move(assembled.code);
}

}  // namespace catkit
