#include "bindings/sparse.hpp"
#include "flow/column.hpp"
#include "flow/network_flow.hpp"
#include "flow/stacked.hpp"
#include "sampling/arrays.hpp"

namespace infobound {
namespace {

using Flags = py::array_t<char, py::array::c_style | py::array::forcecast>;
using SharedFlow = std::shared_ptr<Flow>;

void bind_network(py::module_& module) {
  py::class_<Network, std::shared_ptr<Network>>(module, "Network")
      .def(py::init([](Index nodes, Index elements, Index inputs, const IdArray& from,
                       const IdArray& to, const SparseArrays& conductance,
                       const std::vector<std::pair<SparseArrays, SparseArrays>>& cases,
                       const Array& coordinates, bool regular) {
        check(coordinates.ndim() == 2, "coordinates need two axes");
        auto network = std::make_shared<Network>();
        network->nodes = nodes, network->elements = elements, network->inputs = inputs;
        network->from = buffer_of(from), network->to = buffer_of(to),
        network->conductance = rows_of(conductance);
        for (const auto& [heads, loads] : cases)
          network->cases.push_back({rows_of(heads), rows_of(loads)});
        network->free = coordinates.shape(0), network->dimension = int(coordinates.shape(1));
        network->coordinates = buffer_of(coordinates), network->regular = regular;
        without_gil([&] { network->finish(); });
        return network;
      }));

  py::class_<Tracker, std::shared_ptr<Tracker>>(module, "Tracker")
      .def(py::init([](const Array& points, const IdArray& corners, const IdArray& elements,
                       const Array& porosity, const Array& vertical, const Flags& exits) {
        check(points.ndim() == 2, "points need two axes");
        auto tracker = std::make_shared<Tracker>(Tracker{int(points.shape(1)),
                                                         buffer_of(points),
                                                         buffer_of(corners),
                                                         buffer_of(elements),
                                                         buffer_of(porosity),
                                                         buffer_of(vertical),
                                                         buffer_of(exits),
                                                         {}});
        tracker->finish(points.shape(0), porosity.size());
        return tracker;
      }));

  using Track = std::tuple<std::shared_ptr<Tracker>, Flags, bool>;
  py::class_<Readout::Probe>(module, "Probe")
      .def(py::init([](Index in_case, const SparseArrays& heads, const SparseArrays& fluxes,
                       const SparseArrays& inputs, bool peak, std::optional<Track> track) {
        Readout::Probe probe{in_case, rows_of(heads), rows_of(fluxes), rows_of(inputs), peak, {}};
        if (!track) return probe;
        // A particle starts where the probe's heads interpolate.
        Tracker::Place start{int(probe.heads.values.size()), {}, {}};
        check(1 <= start.count && start.count <= 4, "a particle starts in one simplex");
        std::copy_n(probe.heads.columns.items.begin(), start.count, start.nodes.begin());
        std::copy_n(probe.heads.values.begin(), start.count, start.weights.begin());
        probe.track = {std::get<0>(*track), start, buffer_of(std::get<1>(*track)),
                       std::get<2>(*track)};
        return probe;
      }));

  py::class_<Readout>(module, "Readout")
      .def(py::init<std::shared_ptr<Network>, std::vector<Readout::Probe>>())
      .def("evaluate", [](const Readout& self, const Array& inputs, const Array& heads) {
        check(inputs.size() == self.network->inputs &&
                  heads.size() >= self.cases * self.network->nodes,
              "the solution does not fit the network");
        Array outputs(length(self.probes));
        double* const out = outputs.mutable_data();
        without_gil([&] { self.evaluate(inputs.data(), heads.data(), out); });
        return outputs;
      });

  py::class_<NetworkSolver, std::shared_ptr<NetworkSolver>>(module, "NetworkSolver")
      .def(py::init([](const Readout& readout, bool direct, bool all_heads, const Array& typical,
                       int most_iterations) {
        return without_gil([&] {
          return std::make_shared<NetworkSolver>(readout, direct, all_heads, view(typical),
                                                 most_iterations);
        });
      }))
      .def_property_readonly("workspace", &NetworkSolver::workspace)
      .def_property_readonly("direct_operations", &NetworkSolver::direct_operations)
      .def("solve", [](const NetworkSolver& self, const Array& inputs) {
        check(inputs.size() == self.readout().network->inputs, "the inputs do not fit the network");
        Array heads(self.head_count());
        double* const out = heads.mutable_data();
        const int iterations = without_gil([&] {
          Buffer<double> outputs(self.readout().probes.size()), work(self.workspace());
          return self.solve(inputs.data(), out, outputs.data(), work.data());
        });
        return std::pair(heads, iterations);
      });
}

}  // namespace

void bind_flow(py::module_& module) {
  bind_network(module);

  py::class_<Coarsen, std::shared_ptr<Coarsen>>(module, "Coarsen")
      .def(py::init([](Index cells, const IdArray& members, int mean) {
        check(members.ndim() == 2, "each element needs a row of cells");
        auto coarsen = std::make_shared<Coarsen>(
            Coarsen{cells, members.shape(1), buffer_of(members), Coarsen::Mean(mean)});
        coarsen->validate();
        return coarsen;
      }))
      .def("apply", [](const Coarsen& self, const Array& conductivity) {
        check(conductivity.size() == self.cells, "wrong size for the conductivity");
        Array means(self.elements());
        on_one_sample(view(conductivity), self.elements(),
                      {means.mutable_data(), std::size_t(means.size())},
                      [&](const Real* in, Real* out) { self.apply(in, out); });
        return means;
      });

  py::class_<Flow, SharedFlow>(module, "Flow")
      .def_property_readonly("outputs", &Flow::outputs)
      .def_property_readonly("workspace", &Flow::workspace)
      .def("solve", [](const Flow& self, const Array& conductivity) {
        check(conductivity.size() == self.cells() && self.given() == 0,
              "wrong size for the conductivity");
        Array solution(self.outputs());
        on_one_sample(view(conductivity), self.workspace(),
                      {solution.mutable_data(), std::size_t(solution.size())},
                      [&](const Real* in, Real* out) { self.solve(in, nullptr, out); });
        return solution;
      });

  module.def("stacked_flow", [](const std::vector<SharedFlow>& flows) -> SharedFlow {
    return std::make_shared<StackedFlow>(
        std::vector<std::shared_ptr<const Flow>>(flows.begin(), flows.end()));
  });

  using End = std::pair<bool, double>;
  module.def("column",
             [](Index cells, Index coarsen, double size, End left, End right,
                double source) -> SharedFlow {
               return std::make_shared<Column>(cells, coarsen, size,
                                               Column::End{left.first, left.second},
                                               Column::End{right.first, right.second}, source);
             });
  module.def(
      "network_flow",
      [](std::shared_ptr<Coarsen> coarsen, std::shared_ptr<NetworkSolver> solver,
         bool lean) -> SharedFlow { return std::make_shared<NetworkFlow>(coarsen, solver, lean); });
}

}  // namespace infobound
