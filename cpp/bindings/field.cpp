#include "bindings/dense.hpp"
#include "bindings/sparse.hpp"
#include "field/cholesky.hpp"
#include "field/derived.hpp"
#include "field/kriged.hpp"
#include "field/markov.hpp"
#include "field/observed.hpp"
#include "field/periodic.hpp"
#include "field/sequential.hpp"
#include "sampling/arrays.hpp"

namespace infobound {
namespace {

PanelMatrix panels_of(const Array& array) {
  const auto entries = array.unchecked<2>();
  return PanelMatrix(array.shape(0), array.shape(1),
                     [&](Index row, Index column) { return entries(row, column); });
}

// Each call runs Python, which gives Ctrl-C its chance.
Blocks blocks_of(const py::function& function) {
  return [&function](Index top, Index bottom, Index left, Index right) {
    const py::gil_scoped_acquire acquire;
    return matrix_of(function(top, bottom, left, right));
  };
}

Index values_in(const Whitener& whitener, const Array& with_field) {
  check(with_field.ndim() == 2 && with_field.shape(0) == whitener.size(),
        "the covariances do not match");
  return with_field.shape(1);
}

std::shared_ptr<CirculantSampler> circulant_of(const std::vector<Index>& shape,
                                               const Array& spectrum) {
  const std::vector<Index> padded(spectrum.shape(), spectrum.shape() + spectrum.ndim());
  return without_gil(
      [&] { return std::make_shared<CirculantSampler>(shape, padded, view(spectrum)); });
}

std::shared_ptr<const double> kept_alive(Array array) {
  const double* const data = array.data();
  return {data, [owner = array.release()](const double*) {
            const py::gil_scoped_acquire acquire;
            owner.dec_ref();
          }};
}

using SharedSampler = std::shared_ptr<Sampler>;

}  // namespace

void bind_field(py::module_& module) {
  py::class_<Correlation>(module, "Correlation")
      .def(py::init<std::optional<double>>())
      .def("__call__",
           [](const Correlation& self, const Array& distances) {
             Array result(
                 std::vector<Index>(distances.shape(), distances.shape() + distances.ndim()));
             double* const out = result.mutable_data();
             without_gil([&] { self.at_distances(view(distances), out); });
             return result;
           })
      .def("between", [](const Correlation& self, const Array& rows, const Array& columns,
                         double variance) {
        check(rows.ndim() == 2 && columns.ndim() == 2 && rows.shape(1) == columns.shape(1) &&
                  rows.shape(1) > 0 && rows.shape(1) <= 3,
              "the points do not match");
        Array result({rows.shape(0), columns.shape(0)});
        double* const out = result.mutable_data();
        without_gil([&] { self.between(view(rows), view(columns), rows.shape(1), variance, out); });
        return result;
      });

  using Periodic = PeriodicCovariance;
  using Term = std::tuple<Correlation, double, decltype(Periodic::Term::steps), double, double,
                          double, double>;
  py::class_<Periodic>(module, "PeriodicCovariance")
      .def(py::init([](const std::vector<Term>& terms, Periodic::Cell shape, int cut_axes) {
        check(std::ranges::min(shape) > 0, "the embedding is empty");
        return Periodic{records_of<Periodic::Term>(terms), shape, cut_axes};
      }))
      .def("first_row", [](const Periodic& self) {
        Array row(self.shape);
        double* const out = row.mutable_data();
        without_gil([&] { self.first_row(out); });
        return row;
      });

  py::class_<Stream>(module, "Stream")
      .def(py::init([](decltype(Stream::key) key, std::uint64_t inner) {
        check(inner > 0, "an outer draw needs at least one inner sample");
        return Stream{key, inner};
      }));

  py::class_<Sampler, SharedSampler>(module, "Sampler")
      .def_property_readonly("dimension", &Sampler::dimension)
      .def_property_readonly("workspace", &Sampler::workspace)
      .def(
          "sample",
          [](const Sampler& self, const Stream& stream, std::uint64_t first, Array fields,
             int threads) {
            check(fields.ndim() == 2 && fields.shape(1) == self.size(),
                  "wrong shape for the fields");
            double* const out = fields.mutable_data();
            without_gil([&] { sample_fields(self, stream, first, fields.shape(0), threads, out); });
          },
          py::arg(), py::arg(), py::arg().noconvert(), py::arg())
      .def("transform", [](const Sampler& self, const Array& normals) {
        check(normals.ndim() == 2 && normals.shape(1) == self.dimension(),
              "wrong shape for the normals");
        Array fields({normals.shape(0), self.size()});
        double* const out = fields.mutable_data();
        without_gil([&] { transform_normals(self, normals.data(), normals.shape(0), out); });
        return fields;
      });

  module.def("kriged_sampler",
             [](SharedSampler base, const Array& observe, const Array& spread,
                std::shared_ptr<Whitener> between, const Array& covariances,
                bool shared) -> SharedSampler {
               check(covariances.ndim() == 2 && covariances.shape(1) == between->size(),
                     "the covariances do not match");
               return std::make_shared<KrigedSampler>(base, panels_of(observe), panels_of(spread),
                                                      between, kept_alive(covariances),
                                                      covariances.shape(0), shared);
             });
  module.def(
      "sequential_sampler",
      [](const Array& places, const IdArray& order, const IdArray& candidates, Index neighbours,
         const Correlation& correlation, double variance, double nugget, Index noisy, int threads) {
        return without_gil([&]() -> SharedSampler {
          return std::make_shared<SequentialSampler>(view(places), view(order), view(candidates),
                                                     neighbours, correlation, variance, nugget,
                                                     noisy, threads);
        });
      });
  module.def("mapped_sampler",
             [](SharedSampler base, const Array& shift, const Array& table,
                double reach) -> SharedSampler {
               return std::make_shared<MappedSampler>(base, copy_of(shift), copy_of(table), reach);
             });
  module.def("gathered_sampler", [](SharedSampler base, const IdArray& parents) -> SharedSampler {
    return std::make_shared<GatheredSampler>(
        base, std::vector<Index>(parents.data(), parents.data() + parents.size()));
  });
  module.def("summed_sampler", [](SharedSampler first, SharedSampler second) -> SharedSampler {
    return std::make_shared<SummedSampler>(first, second);
  });
  module.def("stored_sampler", [](const Array& fields, Index size) -> SharedSampler {
    return std::make_shared<StoredSampler>(copy_of(fields), size);
  });
  py::class_<Whitener, std::shared_ptr<Whitener>>(module, "Whitener")
      .def(py::init([](const Array& covariance, double tolerance) {
        return without_gil([&] { return Whitener(matrix_of(covariance), tolerance); });
      }))
      .def_property_readonly("spread", [](const Whitener& self) { return array_of(self.spread()); })
      .def("gain",
           [](const Whitener& self, const Array& with_field) {
             Array result({values_in(self, with_field), self.size()});
             double* const out = result.mutable_data();
             without_gil([&] { self.gain(with_field.data(), with_field.shape(1), out); });
             return result;
           })
      .def("explained", [](const Whitener& self, const Array& with_field) {
        Array result(values_in(self, with_field));
        double* const out = result.mutable_data();
        without_gil([&] { self.explained(with_field.data(), with_field.shape(1), out); });
        return result;
      });
  module.def("relative_entropy",
             [](const Array& other, const Array& base, const Array& shift, double worst) {
               return without_gil([&] {
                 return relative_entropy(matrix_of(other), matrix_of(base), view(shift), worst);
               });
             });
  module.def("markov_sampler", [](const SparseArrays& precision, double most_entries) {
    const SparseRows rows = rows_of(precision);
    return without_gil(
        [&]() -> SharedSampler { return std::make_shared<MarkovSampler>(rows, most_entries); });
  });
  // left right'. Unlike a threaded BLAS, it gives the same bits on any number of threads.
  module.def("product", [](const Array& left, const Array& right) {
    check(left.ndim() == 2 && right.ndim() == 2 && left.shape(1) == right.shape(1),
          "the matrices do not match");
    const auto columns = [](const Array& rows) {
      return Eigen::Map<const Eigen::MatrixXd>(rows.data(), rows.shape(1), rows.shape(0));
    };
    return array_of(
        without_gil([&] { return Eigen::MatrixXd(columns(left).transpose() * columns(right)); }));
  });
  module.def("fft_cost", Fft::cost);
  module.def("circulant_sampler",
             [](const std::vector<Index>& shape, const Array& spectrum) -> SharedSampler {
               return circulant_of(shape, spectrum);
             });
  module.def("observed_sampler", [](const std::vector<Index>& shape, const Array& spectrum,
                                    const Periodic& covariance, Periodic::Cell block,
                                    const Array& points) {
    Index blocks = 1;
    for (int k = 0; k < 3; ++k)
      blocks *=
          block[k] > 0 && covariance.shape[k] % block[k] == 0 ? covariance.shape[k] / block[k] : 0;
    check(blocks == spectrum.size() && points.ndim() == 2 && points.shape(0) > 0 &&
              points.shape(1) == 3,
          "the points or the covariance do not match the embedding");
    const auto base = circulant_of(shape, spectrum);
    const auto found = without_gil([&] {
      return std::make_shared<ObservedSampler>(base, covariance, block, view(points),
                                               check_signals);
    });
    return std::tuple(SharedSampler(found), found->error(),
                      array_of(without_gil([&] { return found->covariance(); })));
  });
  module.def(
      "banded_sampler",
      [](const py::function& blocks, Index size, Index band, double least_pivot) -> SharedSampler {
        return banded_cholesky(blocks_of(blocks), size, band, least_pivot);
      },
      WithoutGil());
  module.def(
      "pivoted_sampler",
      [](const py::function& blocks, const Array& diagonal, double nugget, double tolerance,
         Index most_rank) -> SharedSampler {
        return pivoted_cholesky(blocks_of(blocks), vector_of(diagonal), nugget, tolerance,
                                most_rank);
      },
      WithoutGil());
}

}  // namespace infobound
