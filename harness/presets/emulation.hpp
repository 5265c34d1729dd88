// An emulator's PMU bears a real CPU's name, but what was fitted on it holds only there.
#pragma once

#include <string_view>

namespace catkit {

/// The key in Preset::conditions that names the emulator.
inline constexpr const char* emulator_condition = "emulator";

/// Other hypervisors pass the hardware's counts on. QEMU that runs its guest under KVM is named KVM.
constexpr bool is_emulator(std::string_view hypervisor) { return hypervisor == "QEMU"; }

}  // namespace catkit
