#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lanes/check.hpp"

namespace infobound {

// The cells of some rows, without blanks around them. Empty rows have no cells.
class Rows {
 public:
  using Cells = std::span<const std::string_view>;

  // Splits CSV, whose first line has the number `first`. A separator of ' ' stands for any run of
  // blanks. A lone pair of quotation marks is a row with one empty cell.
  Rows(std::string_view text, char separator, Index first);
  // Of a spreadsheet, each with its number.
  explicit Rows(const std::vector<std::pair<Index, std::vector<std::string>>>& rows);
  Rows(const Rows&) = delete;

  Index size() const { return length(numbers_); }
  Index number(Index row) const { return numbers_[row]; }
  Cells cells(Index row) const {
    return {cells_.data() + starts_[row], cells_.data() + starts_[row + 1]};
  }

  // The number of the first row in which a quotation mark takes in the rows below, or 0.
  Index runaway = 0;
  // The same, for one that stays open over several lines until the text ends.
  Index unclosed = 0;

 private:
  void end_row(Index number);

  // The cells point into it.
  std::string letters_;
  std::vector<std::string_view> cells_;
  std::vector<Index> numbers_, starts_{0};
};

// Of a row with cells. One that starts "#7" and goes on with numbers may be a well of that name.
bool is_comment(Rows::Cells cells);

std::string_view first_lines(std::string_view text, Index count);

}  // namespace infobound
