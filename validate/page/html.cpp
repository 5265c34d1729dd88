#include "catkit/validate/page/html.hpp"

#include <algorithm>

namespace catkit {

Html tag(std::string_view word) { return html("<span class='tag {0}'>{0}</span>", word); }

Html bullets(std::span<const std::string> items, std::size_t most) {
  Html list;
  for (const auto& item : items.first(std::min(items.size(), most))) list += html("<li>{}</li>", item);
  if (items.size() > most) list += html("<li>and {} more</li>", items.size() - most);
  return unless_empty("<ul>{}</ul>", list);
}

Html wide_table(std::initializer_list<std::string_view> headings, const Html& rows, std::string_view style) {
  if (rows.empty()) return {};
  Html head;
  for (const auto heading : headings) head += html("<th>{}</th>", heading);
  return html(
      "<div class='scroll'><table class='wide "
      "{}'><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n",
      style, head, rows);
}

Html search_box(std::string_view prompt) {
  return html(
      "<div class='search' hidden><input type='search' placeholder='{0}' aria-label='{0}'><output "
      "class='faint'></output></div>",
      prompt);
}

}  // namespace catkit
