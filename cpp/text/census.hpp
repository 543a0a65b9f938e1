#pragma once

#include <string>
#include <vector>

#include "text/rows.hpp"

namespace infobound {

// The counts from which a table's layout is decided, of the rows from number `start` on. Comments
// and empty rows are left out. The body is the rows that hold a datum.
struct Census {
  Census(const Rows& rows, Index start);

  // The body's number of rows, and the number that its first one bears.
  Index count = 0, first = 0;
  // The body's commonest. Separators at the end of every row make no column.
  Index width = 0;
  // How many rows have a datum in each column.
  std::vector<Index> data;
  // Whether most rows, from the body's first on, start with '#'.
  bool hashed = false;

  // Of the last nine tenths of the body, which lie below any title: whether every cell is a datum,
  // and the first cell with a comma that starts a row.
  bool only_data = true;
  std::string with_comma;

  // How many cells are numbers only with this decimal mark.
  Index need_point = 0, need_comma = 0;
  // The first cell whose value depends on the mark, and the first such with a comma.
  std::string doubtful, doubtful_comma;
};

}  // namespace infobound
