#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lanes/memory.hpp"

namespace infobound {

// The chosen columns of lines that each hold `width` cells, row by row, rounded correctly. A
// separator of ' ' stands for any run of blanks. A line is plain if its chosen cells are finite
// numbers, in quotes or not, and its first has no '#'. Any other gives a row of NaN, for the caller
// to read with more care; or no result at all, if it has a quotation mark that may span lines.
std::optional<std::vector<double>> plain_columns(std::string_view text, char separator, Index width,
                                                 std::span<const Index> chosen);

// Every word of a text, however its lines are broken, if they are all plain numbers.
std::optional<std::vector<double>> plain_numbers(std::string_view text);

}  // namespace infobound
