// The numbers in a CSV table, as spreadsheets of any country write them. One with two readings is refused.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catkit/base/error.hpp"

namespace catkit {

/// "1,234" and "1.234" each have two readings, in a file from a country where the comma is the decimal mark.
bool could_mark_thousands(std::string_view number, char mark);

/// Whether the cell holds words, and not a number in some form.
bool is_remark(std::string_view cell);

class CountCells {
 public:
  /// `where` follows the reading, and outlives this.
  CountCells(const Location& where, char separator) : where_(where), separator_(separator) {}

  /// NaN for an empty cell. Throws InputError.
  double count_in(std::string_view cell, const std::string& column);
  /// Throws InputError if later cells have cast doubt on earlier ones.
  void finish() const;

  [[nodiscard]] InputError not_a_number(std::string_view cell, const std::string& column) const;

 private:
  [[nodiscard]] InputError doubtful_mark(std::string_view mark, std::string_view cell,
                                         const std::string& column) const;
  double spreadsheet_number(std::string_view cell, const std::string& column);

  const Location& where_;
  char separator_;
  bool decimal_commas_ = false;
  std::optional<InputError> doubtful_point_;
};

}  // namespace catkit
