#include "catkit/harness/recording/csv_export.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catkit/base/user_text.hpp"

namespace catkit {
namespace {

std::string text_cell(std::string_view name) {
  auto text = inert_in_spreadsheet(name);
  if (text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

/// A table cannot say that kernels are missing, so it would let a fit claim more than the recording does.
std::vector<Quantity> fully_tested(const Recording& recording) {
  auto quantities = recording.quantities;
  std::erase_if(quantities, [&](const Quantity& quantity) {
    return recording.untested.contains(quantity.name) ||
           std::ranges::any_of(recording.kernels, [&](const auto& kernel) {
             return kernel.status == KernelStatus::failed && kernel.expect.contains(quantity.name);
           });
  });
  return quantities;
}

}  // namespace

std::string csv_text(const Recording& recording) {
  constexpr double exact_iterations = 1e6;  // enough that a table's noise floor hides nothing
  std::vector<std::string> silent;
  for (const auto& event : recording.dropped) {
    if (event.status == Status::counted) silent.push_back(event.name);
  }
  const auto quantities = fully_tested(recording);
  std::string text = "kernel";
  for (const auto& quantity : quantities) text += "," + text_cell("expect." + quantity.name);
  for (const auto& event : recording.events) text += "," + text_cell(event.name);
  for (const auto& name : silent) text += "," + text_cell(name);
  for (const auto& kernel : recording.kernels) {
    if (kernel.status != KernelStatus::ok || kernel.readings.empty()) continue;
    const double iterations = kernel.resolution > 0 ? std::round(1 / kernel.resolution) : exact_iterations;
    const auto number_cell = [&](bool known, double value) {
      return known ? fmt::format(",{:.12g}", value * iterations) : ",";
    };
    text += "\n" + text_cell(kernel.name);
    for (const auto& quantity : quantities) {
      const auto count = kernel.expect.find(quantity.name);
      const bool known = count != kernel.expect.end() && edge_of(kernel.edges, quantity) == nullptr;
      text += number_cell(known, known ? count->second : 0);
    }
    for (const auto& reading : kernel.readings)
      text += number_cell(reading.status == Status::counted, reading.value.value_or(0));
    for (std::size_t i = 0; i < silent.size(); ++i) text += ",0";
  }
  return text + "\n";
}

}  // namespace catkit
