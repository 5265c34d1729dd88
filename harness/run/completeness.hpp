// Whether the kernels that ran span each quantity's meaning.
#pragma once

#include "catkit/harness/run/source.hpp"

namespace catkit {

/// Compares the prepared rows with the shipped kernels of each quantity. Fills the recording's `untested`
/// with what could have run here and did not, and its `lacks` with what could not.
void note_missing_parts(std::span<const Quantity> quantities, const Source& source, const Cpu& processor,
                        Recording& recording);

}  // namespace catkit
