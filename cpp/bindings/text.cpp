#include <memory>

#include "bindings/bindings.hpp"
#include "text/cells.hpp"
#include "text/census.hpp"
#include "text/columns.hpp"

namespace infobound {
namespace {

// The array takes over the values, which may be too many to copy.
std::optional<Array> adopted(std::optional<std::vector<double>> values) {
  if (!values) return {};
  using Vector = std::vector<double>;
  auto kept = std::make_unique<Vector>(std::move(*values));
  const py::capsule owner(kept.get(), [](void* each) { delete static_cast<Vector*>(each); });
  const Vector& owned = *kept.release();
  return Array(length(owned), owned.data(), owner);
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("plain_columns", [](std::string_view text, char separator, Index width,
                                 const std::vector<Index>& chosen) {
    return adopted(plain_columns(text, separator, width, chosen));
  });
  module.def("plain_numbers", [](std::string_view text) { return adopted(plain_numbers(text)); });

  module.def("plain_spelling", [](std::string_view cell, char mark) {
    std::string plain;
    return is_number(cell, mark, &plain) ? std::optional(plain) : std::nullopt;
  });
  module.def("is_datum", is_datum);
  module.def("detection_limit", detection_limit);
  module.def("is_comment",
             [](const std::vector<std::string_view>& cells) { return is_comment(cells); });
  module.def("first_lines", first_lines);

  py::class_<Rows>(module, "Rows")
      .def(py::init<std::string_view, char, Index>())
      .def(py::init<const std::vector<std::pair<Index, std::vector<std::string>>>&>())
      .def_readonly("runaway", &Rows::runaway)
      .def_readonly("unclosed", &Rows::unclosed)
      .def("__len__", &Rows::size)
      .def("row", [](const Rows& rows, Index row) {
        check(0 <= row && row < rows.size(), "that row does not exist");
        const Rows::Cells cells = rows.cells(row);
        return std::pair(rows.number(row), std::vector(cells.begin(), cells.end()));
      });
  py::class_<Census>(module, "Census")
      .def(py::init<const Rows&, Index>())
      .def_readonly("count", &Census::count)
      .def_readonly("first", &Census::first)
      .def_readonly("width", &Census::width)
      .def_readonly("data", &Census::data)
      .def_readonly("hashed", &Census::hashed)
      .def_readonly("only_data", &Census::only_data)
      .def_readonly("with_comma", &Census::with_comma)
      .def_readonly("need_point", &Census::need_point)
      .def_readonly("need_comma", &Census::need_comma)
      .def_readonly("doubtful", &Census::doubtful)
      .def_readonly("doubtful_comma", &Census::doubtful_comma);
}

}  // namespace infobound
