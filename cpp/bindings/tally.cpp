#include "tally/tally.hpp"

#include "bindings/bindings.hpp"
#include "tally/scan.hpp"

namespace infobound {
namespace {

using WordArray = py::array_t<std::uint64_t, py::array::c_style>;

template <class Number, class Record>
py::array_t<Number> as_rows(const std::vector<Record>& records) {
  return py::array_t<Number>({length(records), Index{sizeof(Record) / sizeof(Number)}},
                             reinterpret_cast<const Number*>(records.data()));
}

}  // namespace

void bind_tally(py::module_& module) {
  py::class_<Tally>(module, "Tally")
      .def(py::init())
      .def(py::init([](int shift, const WordArray& rows, Tally::Ties ties) {
        check(rows.ndim() == 2 && rows.shape(1) * 8 == sizeof(Tally::Bin),
              "the saved tally is damaged");
        std::vector<Tally::Bin> bins(rows.shape(0));
        std::copy_n(rows.data(), rows.size(), reinterpret_cast<std::uint64_t*>(bins.data()));
        return Tally(shift, bins, ties);
      }))
      .def("add",
           [](Tally& self, const Array& values) { without_gil([&] { self.add(view(values)); }); })
      .def("merge", &Tally::merge)
      .def("count", &Tally::count)
      .def("state",
           [](Tally& self) {
             self.settle();
             return py::make_tuple(self.shift(), as_rows<std::uint64_t>(self.bins()), self.ties());
           })
      .def("clusters", [](Tally& self) {
        self.settle();
        return py::make_tuple(as_rows<double>(self.clusters()), self.ties());
      });

  py::class_<Scan>(module, "Scan")
      .def(py::init(
          [](const Array& values) { return without_gil([&] { return scan(view(values)); }); }))
      .def_readonly("low", &Scan::low)
      .def_readonly("high", &Scan::high)
      .def_readonly("finite", &Scan::finite)
      .def_readonly("fingerprint", &Scan::fingerprint);
  module.def("serially_correlated", [](const Array& values, const Scan& summary) {
    return without_gil([&] { return serially_correlated(view(values), summary); });
  });
}

}  // namespace infobound
