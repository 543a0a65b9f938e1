#include "bindings/sparse.hpp"
#include "paths/evolution.hpp"
#include "paths/jumps.hpp"
#include "paths/sde.hpp"

namespace infobound {
namespace {

using SharedFunction = std::shared_ptr<PathFunction>;
using Plan =
    std::tuple<Index, std::vector<SharedFunction>, Index, std::vector<Index>, double, bool>;

PathPlan plan_of(const Plan& plan) {
  const auto& [dimension, functions, running, stops, max_steps, wide] = plan;
  return {dimension, {functions.begin(), functions.end()}, running, stops, max_steps, wide};
}

template <class Amount>
auto carrier(double (*carry)(const SparseRows&, Amount, std::span<double>,
                             const std::function<void()>&)) {
  return [carry](const SparseArrays& matrix, Amount amount, const Array& start) {
    const SparseRows rows = rows_of(matrix);
    Array masses(start.size(), start.data());
    const std::span<double> all(masses.mutable_data(), masses.size());
    return std::pair(masses, without_gil([&] { return carry(rows, amount, all, check_signals); }));
  };
}

void bind_functions(py::module_& module) {
  py::class_<PathFunction, SharedFunction>(module, "PathFunction")
      .def_property_readonly("rows", &PathFunction::rows);
  module.def("program_function", [](const Steps& steps, Index inputs) -> SharedFunction {
    return std::make_shared<ProgramFunction>(records_of<Program::Step>(steps), inputs);
  });
  module.def(
      "linear_function",
      [](const SparseArrays& matrix, std::vector<double> offset, Index inputs) -> SharedFunction {
        return std::make_shared<LinearFunction>(rows_of(matrix), offset, inputs);
      });
  module.def("compiled_function",
             [](std::uintptr_t address, Index inputs, Index outputs) -> SharedFunction {
               check(address != 0, "the compiled function is null");
               return std::make_shared<CompiledFunction>(
                   reinterpret_cast<CompiledFunction::Pointer>(address), inputs, outputs);
             });
  // The function takes a row for each input, and returns a row for each path, in any layout.
  module.def("python_function",
             [](const py::function& function, Index inputs, Index outputs) -> SharedFunction {
               const auto all = [=](const BatchFunction::Gather& gather, Index paths, double* out,
                                    Index stride) {
                 const py::gil_scoped_acquire acquire;
                 Array given({inputs, paths});
                 gather(given.mutable_data());
                 const py::array_t<double> found = function(given);
                 const auto values = found.unchecked<2>();
                 check(values.shape(0) == paths && values.shape(1) == outputs,
                       "a callback's result has the wrong size");
                 if (found.strides(0) == sizeof(double))
                   for (Index i = 0; i < outputs; ++i)
                     std::copy_n(values.data(0, i), paths, out + i * stride);
                 else
                   for (Index path = 0; path < paths; ++path)
                     for (Index i = 0; i < outputs; ++i) out[i * stride + path] = values(path, i);
               };
               return std::make_shared<BatchFunction>(all, inputs, outputs);
             });
}

}  // namespace

void bind_paths(py::module_& module) {
  bind_functions(module);
  module.def("iterate", carrier(iterate));
  module.def("uniformise", carrier(uniformise));
  module.def("sde_model",
             [](const Plan& plan, std::vector<Index> drift,
                const std::vector<std::tuple<Index, Index, double, Index>>& noise, Index columns,
                std::vector<Index> gradients, std::vector<std::pair<Index, Index>> ratios,
                double scale, bool greatest, double step, bool merged) -> std::shared_ptr<Model> {
               return std::make_shared<SdeModel>(
                   plan_of(plan), drift, records_of<SdeModel::Entry>(noise), columns, gradients,
                   SdeModel::Penalty{ratios, scale, greatest}, step, merged);
             });
  module.def(
      "jump_model",
      [](const Plan& plan, const std::vector<std::tuple<Index, double, double, double>>& jumps,
         const SparseArrays& changes, bool decimal) -> std::shared_ptr<Model> {
        return std::make_shared<JumpModel>(plan_of(plan), records_of<JumpModel::Jump>(jumps),
                                           rows_of(changes), decimal);
      });
}

}  // namespace infobound
