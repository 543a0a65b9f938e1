#include "bindings/bindings.hpp"
#include "flow/column.hpp"
#include "sampling/arrays.hpp"

namespace infobound {

void bind_flow(py::module_& module) {
  py::class_<Flow, std::shared_ptr<Flow>>(module, "Flow")
      .def("solve", [](const Flow& self, const Array& conductivity) {
        check(conductivity.ndim() == 2 && conductivity.shape(1) == self.cells(),
              "wrong shape for the conductivity");
        Array solutions({conductivity.shape(0), self.outputs()});
        double* const out = solutions.mutable_data();
        without_gil([&] { solve_flow(self, conductivity.data(), conductivity.shape(0), out); });
        return solutions;
      });

  using End = std::pair<bool, double>;
  module.def("column",
             [](Index cells, Index coarsen, double size, End left, End right,
                double source) -> std::shared_ptr<Flow> {
               return std::make_shared<Column>(cells, coarsen, size,
                                               Column::End{left.first, left.second},
                                               Column::End{right.first, right.second}, source);
             });
}

}  // namespace infobound
