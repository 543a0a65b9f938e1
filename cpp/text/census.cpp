#include "text/census.hpp"

#include <algorithm>

#include "text/cells.hpp"

namespace infobound {

Census::Census(const Rows& rows, Index start) {
  const auto has = [](std::string_view cell, char c) {
    return std::ranges::find(cell, c) != cell.end();
  };
  const auto count_datum = [&](std::string_view cell) {
    const bool by_point = is_number(cell, '.'), by_comma = is_number(cell, ',');
    if (!by_point && !by_comma) return is_datum(cell);
    need_point += !by_comma, need_comma += !by_point;
    if (by_point && by_comma) {
      if (doubtful_comma.empty() && has(cell, ',')) doubtful_comma = cell;
      if (doubtful.empty() && (has(cell, ',') || has(cell, '.'))) doubtful = cell;
    }
    return true;
  };
  std::vector<Index> body, widths;
  std::vector<char> filled;
  Index last_with_words = -1, lead_of_hashes = 0;
  for (Index row = 0; row < rows.size(); ++row) {
    const Rows::Cells cells = rows.cells(row);
    const Index size = length(cells);
    if (rows.number(row) < start || !size || is_comment(cells)) continue;
    if (size > length(data)) data.resize(size), filled.resize(size), widths.resize(size + 1);
    Index found = 0;
    for (Index k = 0; k < size; ++k)
      if (count_datum(cells[k])) ++data[k], ++found;
    if (found || !body.empty()) lead_of_hashes += cells[0].starts_with('#') ? 1 : -1;
    if (!found) continue;
    if (found < size) last_with_words = length(body);
    body.push_back(row);
    if (++widths[size] >= widths[width]) width = size;
    for (Index k = 0; k < size; ++k) filled[k] |= !cells[k].empty();
  }
  while (width > 1 && !filled[width - 1]) --width;
  count = length(body);
  first = count ? rows.number(body[0]) : 0;
  hashed = lead_of_hashes > 0;
  only_data = last_with_words < count / 10;
  for (Index k = count / 10; k < count && with_comma.empty(); ++k)
    if (has(rows.cells(body[k])[0], ',')) with_comma = rows.cells(body[k])[0];
}

}  // namespace infobound
