#include <algorithm>

#include "bindings/dense.hpp"
#include "fit/ascent.hpp"
#include "fit/pairs.hpp"
#include "fit/refit.hpp"
#include "fit/signs.hpp"

#include <Eigen/Eigenvalues>

namespace infobound {

void bind_fit(py::module_& module) {
  module.def("draw_signs", [](const Array& precision, const Array& sizes, const Array& uniforms) {
    return array_of(without_gil(
        [&] { return draw_signs(matrix_of(precision), vector_of(sizes), matrix_of(uniforms)); }));
  });

  // Rising eigenvalues, and a row for each one's vector, the same on any number of threads.
  module.def("eigen", [](const Array& symmetric) {
    const Eigen::MatrixXd matrix = matrix_of(symmetric);
    check(matrix.rows() == matrix.cols() && matrix.size() > 0, "the matrix must be square");
    const auto found =
        without_gil([&] { return Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(matrix); });
    return std::pair(Array(matrix.rows(), found.eigenvalues().data()),
                     array_of(found.eigenvectors().transpose()));
  });

  py::class_<Pairs>(module, "Pairs")
      .def(py::init([](const Array& points, const std::vector<double>& direction, double cosine,
                       double slack) {
        check(points.ndim() == 2 && points.size() > 0, "there must be rows of points");
        return Pairs(view(points), points.shape(1), direction, cosine, slack);
      }))
      .def("range", &Pairs::range, WithoutGil())
      .def("nearest",
           [](const Pairs& self) {
             return py::array_t<Index>(self.size(),
                                       without_gil([&] { return self.nearest(); }).data());
           })
      .def("bin", [](const Pairs& self, const Array& values, const Array& edges) {
        check(edges.size() > 0, "there must be edges");
        py::array_t<std::uint16_t> bins(self.size() * (self.size() - 1) / 2);
        std::uint16_t* const out = bins.mutable_data();
        const auto sums = without_gil([&] { return self.bin(view(values), view(edges), out); });
        return std::pair(bins, Array({length(sums), Index{3}}, sums[0].data()));
      });

  module.def("along_ridge", py::vectorize(along_ridge));
  using Free = std::tuple<Index, Index, double, double>;
  py::class_<CovarianceModel>(module, "CovarianceModel")
      .def(py::init([](std::vector<Correlation> terms, const std::vector<Free>& free, bool scaled,
                       bool restricted, double ridge_power) {
        CovarianceModel model{std::move(terms), {}, scaled, restricted, ridge_power};
        check(model.slots() <= kMostSlots && length(free) <= kMostSlots, "too many terms");
        for (const auto& [slot, count, low, high] : free) {
          check(slot >= 0 && count > 0 && slot + count <= model.slots() && low <= high,
                "a free parameter does not match the model");
          model.free.push_back({slot, count, low, high});
        }
        return model;
      }))
      .def_readonly_static("NUGGET_UNIT", &CovarianceModel::kNuggetUnit)
      .def("fit", [](const CovarianceModel& self, const Array& sites, const IdArray& rows,
                     const Array& values, const Array& starts, double tolerance, int most_steps,
                     bool alone, const Array& known, int threads) {
        check(sites.ndim() == 2 && rows.ndim() == 2 && values.ndim() == 2 && starts.ndim() == 3,
              "an array has the wrong number of axes");
        const DataSets data{rows.shape(0), rows.shape(1), sites.shape(1) - 3,
                            sites.data(),  rows.data(),   values.data()};
        const auto is_site = [&](Id row) { return 0 <= row && row < sites.shape(0); };
        check(0 <= data.trend_terms && data.trend_terms <= kMostSlots &&
                  data.trend_terms < data.size && values.shape(0) == data.count &&
                  values.shape(1) == data.size && starts.shape(0) == data.count &&
                  starts.shape(2) == self.slots() &&
                  std::all_of(rows.data(), rows.data() + rows.size(), is_site),
              "the data do not match the model");
        Array results(
            {data.count, starts.shape(1), Index{kFitColumns} + self.slots() + data.trend_terms});
        check(known.size() % results.shape(2) == 0, "the known results do not match the model");
        double* const out = results.mutable_data();
        without_gil([&] {
          refit(self, data, view(starts), {tolerance, most_steps, alone, view(known)}, threads,
                check_signals, out);
        });
        return results;
      });
}

}  // namespace infobound
