#include "catkit/harness/sources/counters/event_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/engine/names.hpp"

namespace catkit {
namespace {

/// The fields of a line, whether commas, semicolons or white space part them.
std::vector<std::string> list_fields(std::string line) {
  std::ranges::replace(line, ';', ',');
  std::erase_if(line, [](char c) { return c == '"' || c == '\''; });
  std::vector<std::string> fields;
  for (const auto& part : split_event_list(line)) {
    for (const auto word : words(part)) fields.emplace_back(word);
  }
  return fields;
}

}  // namespace

std::vector<ListedEvent> read_event_list(const std::filesystem::path& path) {
  constexpr std::size_t most_events = 100'000;
  const auto text = plain_punctuation(read_text_file(path, 16 * mebibyte));
  std::vector<ListedEvent> events;
  std::optional<double> announced;
  Location where{path};
  for (std::string_view rest = text; !rest.empty();) {
    const auto line = take_line(rest);
    if (++where.line == 1 && lower(line).starts_with("sep=")) continue;  // Excel's hint of the separator
    const auto fields = list_fields(std::string(line.substr(0, line.find('#'))));
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const auto number = parse_number(fields[i]);
      if (i > 0 && lower(fields[i]).starts_with("0x")) continue;  // PAPI's code for the name before it
      if (!number) {
        if (events.size() == most_events)
          throw InputError(where, fmt::format("more than the limit of {} events", most_events));
        events.push_back({fields[i], 0, where});
      } else if (i == 0 && events.empty() && !announced) {
        announced = number;
      } else if (i > 0 && !events.empty() && *number >= 0 && *number <= 64 &&
                 *number == std::floor(*number)) {
        events.back().masks = static_cast<int>(*number);
      } else {
        throw InputError(where,
                         fmt::format("\"{}\" is neither an event nor a number of unit masks", fields[i]));
      }
    }
  }
  if (events.empty()) throw InputError({path}, "it lists no events");
  if (announced && *announced != static_cast<double>(events.size())) {
    throw InputError(
        {path}, fmt::format("it opens with the count {}, but lists {} events", *announced, events.size()));
  }
  return events;
}

}  // namespace catkit
