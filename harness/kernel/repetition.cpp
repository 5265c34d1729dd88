#include "catkit/harness/kernel/repetition.hpp"

#include <algorithm>
#include <cstdlib>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/presets/formula.hpp"

namespace catkit {
namespace {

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

}  // namespace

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

}  // namespace catkit
