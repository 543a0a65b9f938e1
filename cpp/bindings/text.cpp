#include "bindings/bindings.hpp"
#include "text/columns.hpp"

namespace infobound {

void bind_text(py::module_& module) {
  module.def("plain_columns",
             [](std::string_view text, char separator, Index width,
                const std::vector<Index>& chosen) -> std::optional<Array> {
               const auto values = plain_columns(text, separator, width, chosen);
               if (!values) return {};
               return Array(length(*values), values->data());
             });
}

}  // namespace infobound
