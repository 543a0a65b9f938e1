#include <pybind11/functional.h>

#include "bindings/bindings.hpp"
#include "bounds/condense.hpp"
#include "bounds/guarantee.hpp"

namespace infobound {

void bind_bounds(py::module_& module) {
  module.def("least_ratio", [](const std::function<double(double)>& convex, double guess,
                               double least, double most, double slack) {
    const Optimum best = least_ratio(convex, guess, least, most, slack);
    return std::pair(best.value, best.tilt);
  });
  module.def("event_bound", [](double probability, double budget, double order, int sign) {
    return event_bound(probability, {budget, order}, sign);
  });
  module.def("event_origin", [](double target, double budget, double order, int sign) {
    return event_origin(target, {budget, order}, sign);
  });

  py::class_<Law>(module, "Law")
      .def(py::init([](const Array& values, const std::optional<Array>& weights, double low,
                       double high, int threads) {
        return without_gil([&] {
          return law_of(view(values), weights ? view(*weights) : std::span<const double>(), low,
                        high, threads);
        });
      }))
      .def(py::init([](const Array& rows, std::array<double, 2> ties) {
        check(rows.ndim() == 2 && rows.shape(1) * 8 == sizeof(Cluster), "these are not clusters");
        return law_of({reinterpret_cast<const Cluster*>(rows.data()), std::size_t(rows.shape(0))},
                      ties);
      }))
      .def_property_readonly("mean", &Law::mean)
      .def_property_readonly("deviation", &Law::deviation)
      .def("end", &Law::end)
      .def("share_at_end", &Law::share_at_end)
      .def("weights",
           [](const Law& self, int sign, double tilt, double order) {
             const auto weights = self.weights(sign, std::min(tilt * self.unit(), 1e300), order);
             return std::pair(weights.log_mean, weights.relative_variance);
           })
      .def("worst_mean", [](const Law& self, int sign, double budget, double order) {
        const Optimum best = self.worst_mean(sign, {budget, order});
        return std::pair(best.value, best.tilt);
      });

  py::class_<Guarantee>(module, "Guarantee")
      .def(py::init([](const Law& law, const Law* squared, double count,
                       std::optional<std::pair<double, double>> penalty, int sign, double limit,
                       double span, double order, double risk) {
             Sampling sampling{count, squared, {}};
             if (penalty) sampling.penalty = {penalty->first, penalty->second};
             return Guarantee(law, sampling, sign, limit, span, order, risk);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("__call__", &Guarantee::operator());
}

}  // namespace infobound
