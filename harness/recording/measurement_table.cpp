#include "catkit/harness/recording/measurement_table.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/presets/quantity.hpp"
#include "catkit/harness/recording/count_cells.hpp"
#include "catkit/harness/recording/summary_rows.hpp"

namespace catkit {
namespace {

constexpr std::size_t most_table_columns = 100'000;
constexpr std::size_t longest_table_line = 16 * mebibyte;

/// A name as it was meant: with no stray spaces, nor the apostrophe that keeps it text in a spreadsheet.
std::string cell_name(std::string_view cell) {
  std::string name(trim(plain_punctuation(cell)));
  if (name.starts_with('\'') && inert_in_spreadsheet(name.substr(1)).starts_with('\'') &&
      !name.starts_with("''"))
    name.erase(0, 1);
  return name;
}

/// What follows `expect.`, in lower case. Any other spelling of that would pass for an event that fits
/// exactly.
std::optional<std::string> expected_quantity(std::string_view column) {
  const auto name = lower(column);
  const std::size_t stem = name.starts_with("expected") ? 8 : 6;
  if (!name.starts_with("expect") || name.find_first_of(". _:", stem) != stem) return std::nullopt;
  return std::string(trim(name.substr(stem + 1)));
}

/// "FP64 Ops" is a shipped quantity's name, as a heading has it.
std::string known_spelling(const std::string& quantity) {
  auto joined = quantity;
  std::ranges::replace_if(
      joined, [](char c) { return c == ' ' || c == '-'; }, '_');
  return joined != quantity && find_quantity(shipped_quantities(), joined) != nullptr ? joined : quantity;
}

/// The separator, if the line is a header and not a title above it.
std::optional<char> header_separator(std::string_view line) {
  const auto text = lower(plain_punctuation(line));
  if (text.find("kernel") == std::string::npos) return std::nullopt;
  for (const char separator : {',', ';', '\t', '|'}) {
    bool kernel = false;
    bool expectation = false;
    for (auto cell : split(text, separator)) {
      cell = trim(cell);
      if (cell.size() > 1 && cell.starts_with('"')) cell = trim(cell.substr(1, cell.size() - 2));
      kernel |= cell == "kernel";
      expectation |= expected_quantity(cell).has_value();
    }
    if (kernel && expectation) return separator;
  }
  return std::nullopt;
}

/// Splits records with libcsv. Its callbacks only collect, since an exception must not cross C frames.
class RecordSplitter : Immovable {
 public:
  explicit RecordSplitter(char separator) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, separator);
  }
  ~RecordSplitter() { csv_free(&parser_); }

  /// False if the record goes on, because a quoted cell holds a line end.
  bool feed(std::string_view line) {
    if (!open_) {
      text_.clear();
      ends_.assign(1, 0);
      if (trim(line).empty()) return true;
    }
    open_ = true;
    csv_parse(&parser_, line.data(), line.size(), on_cell, on_end, this);
    if (!line.ends_with('\n') && !line.ends_with('\r')) csv_parse(&parser_, "\n", 1, on_cell, on_end, this);
    return !open_;
  }

  [[nodiscard]] bool blank() const { return trim(text_).empty(); }
  [[nodiscard]] std::size_t size() const { return ends_.size() - 1; }
  std::string_view operator[](std::size_t i) const {
    return {text_.data() + ends_[i], ends_[i + 1] - ends_[i]};
  }

 private:
  static void on_cell(void* cell, std::size_t size, void* splitter) {
    auto& self = *static_cast<RecordSplitter*>(splitter);
    if (size > 0) self.text_.append(static_cast<const char*>(cell), size);
    self.ends_.push_back(self.text_.size());
  }
  static void on_end(int /*terminator*/, void* splitter) {
    static_cast<RecordSplitter*>(splitter)->open_ = false;
  }

  csv_parser parser_{};
  std::string text_;
  std::vector<std::size_t> ends_;
  bool open_ = false;
};

class MeasurementReader {
 public:
  MeasurementReader(const Location& where, char separator)
      : where_(where), cells_(where, separator), commas_(separator == ',') {}

  void add(const RecordSplitter& record) {
    if (columns_.empty()) {
      add_header(record);
    } else if (!repeats_header(record)) {
      add_row(record);
    }
  }

  MeasurementTable finish() {
    if (table_.kernels.empty()) fail("the table has no rows below its header");
    if (split_number_ && uneven_) throw InputError(*split_number_);
    cells_.finish();
    for (const auto& [i, fault] : remarks_) {
      if (!std::ranges::all_of(columns_[i].values, [](double value) { return std::isnan(value); }))
        throw InputError(fault);
      columns_[i].values.clear();
    }
    for (auto& column : columns_) {
      if (column.values.empty()) continue;
      // Such a name would reach a table that cannot be read again.
      if (printable(column.name) != column.name || column.name.find_first_of("}\n") != std::string::npos)
        throw InputError(header_,
                         fmt::format("the name \"{}\" is not UTF-8, or holds a brace or a control character",
                                     column.name));
      if (column.quantity) {
        table_.quantities.push_back({known_spelling(*column.quantity), std::move(column.values)});
      } else {
        table_.events.push_back({column.name, std::move(column.values)});
      }
    }
    if (table_.events.empty() && !remarks_.empty()) throw InputError(remarks_.begin()->second);
    return std::move(table_);
  }

 private:
  struct Column {
    std::string name;
    std::optional<std::string> quantity;
    std::vector<double> values;
  };

  [[noreturn]] void fail(std::string_view cause) const { throw InputError(where_, cause); }

  void add_header(const RecordSplitter& record) {
    if (record.size() > most_table_columns) fail(fmt::format("more than {} columns", most_table_columns));
    header_ = where_;
    std::unordered_set<std::string> seen;
    bool events = false;
    for (std::size_t i = 0; i < record.size(); ++i) {
      const auto name = cell_name(record[i]);
      const auto& column = columns_.emplace_back(Column{name, expected_quantity(name)});
      if (name.empty()) continue;
      if (!seen.insert(lower(name)).second) fail(fmt::format("column \"{}\" appears twice", name));
      if (column.quantity == "") fail(fmt::format("column \"{}\" names no quantity", name));
      cells_needed_ = i + 1;
      if (equal_ignoring_case(name, "kernel")) {
        kernel_column_ = i;
      } else {
        events |= !column.quantity;
        counted_.push_back(i);
      }
    }
    if (!seen.contains("kernel")) fail("the header's quotes do not pair up");
    if (!events) fail("the header names no event");
  }

  /// As when files are joined end to end.
  [[nodiscard]] bool repeats_header(const RecordSplitter& record) const {
    if (record.size() < cells_needed_ || cell_name(record[kernel_column_]) != columns_[kernel_column_].name)
      return false;
    if (std::ranges::all_of(counted_, [&](auto i) { return cell_name(record[i]) == columns_[i].name; }))
      return true;
    if (std::ranges::any_of(counted_,
                            [&](auto i) { return expected_quantity(cell_name(record[i])).has_value(); }))
      fail("a second header, with other columns; keep each table in a file of its own");
    return false;
  }

  void add_row(const RecordSplitter& record) {
    if (record.size() < cells_needed_) {
      fail(fmt::format("{} cells, but the header has {}", record.size(), cells_needed_));
    }
    check_spare_cells(record);
    auto kernel = cell_name(record[kernel_column_]);
    if (kernel.empty()) fail("the row names no kernel; delete it if it holds units or totals");
    row_.clear();
    for (const auto i : counted_) row_.push_back(value_in(i, record[i]));
    const auto kind = summaries_.classify(kernel, row_);
    if (kind == SummaryRows::Kind::summary) return;
    if (kind == SummaryRows::Kind::doubtful)
      fail(fmt::format(
          "\"{}\" is not the sum of the rows above it; delete the row, or rename it if it is a kernel",
          kernel));
    if (const auto [first, added] = lines_.emplace(kernel, where_.line); !added) {
      fail(fmt::format("kernel \"{}\" is already on line {}; name repeats NAME/1, NAME/2 and so on", kernel,
                       first->second));
    }
    table_.kernels.push_back(std::move(kernel));
    for (std::size_t k = 0; k < counted_.size(); ++k) columns_[counted_[k]].values.push_back(row_[k]);
  }

  void check_spare_cells(const RecordSplitter& record) {
    uneven_ = uneven_ || (width_ != 0 && record.size() != width_);
    width_ = record.size();
    // A bare 1,234 is two cells. Where the row ends in an empty one, only its length gives that away.
    for (std::size_t i = 1; commas_ && !split_number_ && record.size() > columns_.size() && i < record.size();
         ++i) {
      const auto joined = fmt::format("{},{}", record[i - 1], record[i]);
      if (could_mark_thousands(joined, ','))
        split_number_.emplace(where_, fmt::format("more cells than the header has; if {} is one number, save "
                                                  "the table with no thousands separators",
                                                  joined));
    }
    // pandas and R number the rows in a first column that has no name.
    for (std::size_t i = 1; i < record.size(); ++i) {
      if ((i < columns_.size() && !columns_[i].name.empty()) || trim(record[i]).empty()) continue;
      if (split_number_) throw InputError(*split_number_);
      fail(fmt::format("cell {} is under no column name", i + 1));
    }
  }

  /// Text is a fault only in a column that also holds numbers. Any other is one of remarks, and is skipped.
  double value_in(std::size_t i, std::string_view cell) {
    const auto& column = columns_[i];
    if (cell.size() == 1 && cell[0] == '0') return 0;  // most cells of a wide table
    if (!column.quantity && is_remark(cell)) {
      if (!remarks_.contains(i)) remarks_.emplace(i, cells_.not_a_number(cell, column.name));
      cell = {};
    }
    const double value = cells_.count_in(cell, column.name);
    if (value < 0 && column.quantity) fail(fmt::format("{} under {} is negative", cell, column.name));
    return value;
  }

  const Location& where_;
  Location header_;
  CountCells cells_;
  bool commas_;
  std::vector<Column> columns_;
  std::vector<std::size_t> counted_;  ///< the columns of quantities and events
  std::size_t kernel_column_ = 0;
  std::size_t cells_needed_ = 0;
  std::size_t width_ = 0;  ///< of the last row
  bool uneven_ = false;
  std::optional<InputError> split_number_;
  std::vector<double> row_;
  SummaryRows summaries_;
  std::unordered_map<std::string, int> lines_;
  std::map<std::size_t, InputError> remarks_;  ///< per column with text, the fault to report if it is one
  MeasurementTable table_;
};

std::string_view take_table_line(std::string_view& text, const Location& where) {
  const auto line = take_line(text);
  if (line.size() > longest_table_line)
    throw InputError(
        where, fmt::format("the line is longer than the limit of {} MiB", longest_table_line / mebibyte));
  return line;
}

}  // namespace

MeasurementTable read_measurement_table(const std::filesystem::path& path) {
  const auto bytes = read_text_file(path, 1024 * mebibyte);
  auto text = without_bom(bytes);
  int lines = 0;
  std::optional<char> separator;
  for (auto rest = text; !(separator = header_separator(take_table_line(rest, {path, lines + 1})));
       text = rest, ++lines) {
    if (rest.empty()) {
      throw InputError({path, 1}, R"(no header with a "kernel" column and an "expect.QUANTITY" column)");
    }
  }

  Location where{path, lines + 1};
  RecordSplitter record(*separator);
  MeasurementReader reader(where, *separator);
  bool whole = true;
  while (!text.empty()) {
    ++lines;
    if (whole) where.line = lines;
    whole = record.feed(take_table_line(text, where));
    if (whole && !record.blank()) reader.add(record);
  }
  if (!whole) throw InputError(where, "a quote is never closed");
  return reader.finish();
}

}  // namespace catkit
