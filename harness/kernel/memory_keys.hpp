// Reads the "memory", "table" and "partner" keys of a kernel.
#pragma once

#include <span>

#include "catkit/harness/kernel/bindings.hpp"
#include "catkit/harness/kernel/kernel.hpp"

namespace catkit {

/// The key's value in the last of `layers` that has it.
std::optional<Toml> innermost(std::span<const Toml> layers, std::string_view key);

/// `layers` are tables of kernel keys, of which the later override the earlier field by field.
/// Binds memory.bytes and the like, and table.count. Throws InputError.
void read_memory_keys(std::span<const Toml> layers, Bindings& bindings, Kernel& kernel);

std::optional<PartnerSpec> read_partner(std::span<const Toml> layers, const Bindings& bindings);

}  // namespace catkit
