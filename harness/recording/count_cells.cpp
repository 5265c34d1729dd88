#include "catkit/harness/recording/count_cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"

namespace catkit {
namespace {

constexpr double largest_table_count = 1e30;

/// Excel saves a count of twelve digits as it shows it. With 1.23E+11, half of a tolerance is gone.
bool is_rounded_by_spreadsheet(std::string_view cell, double value) {
  return value >= 1e11 && (cell.find("E+") == 3 || cell.find("E+") == 4) &&
         (cell[1] == '.' || cell[1] == ',');
}

}  // namespace

bool could_mark_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const auto at = number.find_first_not_of("0123456789");
  return at >= 1 && at <= 3 && number[at] == mark && number[0] != '0' && number.size() == at + 4 &&
         number.find_first_not_of("0123456789", at + 1) == std::string_view::npos;
}

bool is_remark(std::string_view cell) {
  const auto letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  if (cell.empty() || (cell[0] >= '0' && cell[0] <= '9')) return false;
  return letter(cell[0]) ||
         (cell.find_first_of("0123456789") == cell.npos && std::ranges::any_of(cell, letter));
}

double CountCells::count_in(std::string_view cell, const std::string& column) {
  if (separator_ != ',' && !doubtful_point_ && could_mark_thousands(trim(cell), '.')) {
    doubtful_point_ = doubtful_mark("point", cell, column);
    if (separator_ == ';') throw InputError(*doubtful_point_);
  }
  auto value = parse_number(cell);
  if (!value) value = spreadsheet_number(cell, column);
  if (std::abs(*value) > largest_table_count)
    throw InputError(where_, fmt::format("{} under {} is too large", cell, column));
  if (is_rounded_by_spreadsheet(trim(cell), *value)) {
    throw InputError(
        where_,
        fmt::format(
            "{} under {} has lost its digits in a spreadsheet; format the cells as numbers and save again",
            cell, column));
  }
  return *value;
}

/// Where a spreadsheet separates cells by something else, the comma is its decimal mark.
double CountCells::spreadsheet_number(std::string_view cell, const std::string& column) {
  std::string text(trim(plain_punctuation(cell)));
  if (text.empty()) return std::numeric_limits<double>::quiet_NaN();
  if (text.starts_with('+')) text.erase(0, 1);
  if (const auto comma = text.find(','); comma != std::string::npos) {
    if (separator_ == ',' || could_mark_thousands(text, ',')) throw doubtful_mark("comma", cell, column);
    text[comma] = '.';
    decimal_commas_ = true;
  }
  const auto value = parse_number(text);
  if (!value) throw not_a_number(cell, column);
  return *value;
}

void CountCells::finish() const {
  if (decimal_commas_ && doubtful_point_) throw InputError(*doubtful_point_);
}

InputError CountCells::not_a_number(std::string_view cell, const std::string& column) const {
  const bool grouped = plain_punctuation(cell).find_first_not_of("0123456789 .,'_") == std::string::npos;
  return {where_, fmt::format("\"{:.40}\" under {} is not a plain number; {}", cell, column,
                              grouped ? "save the table with no thousands separators"
                                      : "leave a cell empty if it is not known")};
}

InputError CountCells::doubtful_mark(std::string_view mark, std::string_view cell,
                                     const std::string& column) const {
  return {where_,
          fmt::format(
              "the {} in \"{:.40}\" under {} could mark thousands or decimals; save the table with commas "
              "between cells, decimal points and no thousands separators",
              mark, cell, column)};
}

}  // namespace catkit
