#include "bindings/bindings.hpp"
#include "lanes/normal_law.hpp"
#include "sampling/field_model.hpp"
#include "sampling/given_noise.hpp"
#include "sampling/loop.hpp"

namespace infobound {

void bind_sampling(py::module_& module) {
  py::register_exception<SampleFailure>(module, "SampleFailure");

  module.def("normal_cdf", [](const Array& normals) {
    Array shares(std::vector(normals.shape(), normals.shape() + normals.ndim()));
    double piece[Bundle::kSize];
    for (Index start = 0; start < normals.size(); start += Bundle::kSize) {
      const Index count = std::min<Index>(Bundle::kSize, normals.size() - start);
      normal_cdf(load_within<kBundle>(view(normals), start, 0.0)).store(piece);
      std::copy_n(piece, count, shares.mutable_data() + start);
    }
    return shares;
  });

  const py::class_<Model, std::shared_ptr<Model>> model_class(module, "Model");
  module.def("field_model",
             [](std::shared_ptr<Sampler> sampler, const Array& mean,
                std::shared_ptr<Flow> flow) -> std::shared_ptr<Model> {
               return std::make_shared<FieldModel>(sampler, view(mean), flow);
             });

  module.def("given_noise_model",
             [](std::shared_ptr<Model> base, Index normals) -> std::shared_ptr<Model> {
               return std::make_shared<GivenNoiseModel>(base, normals);
             });

  py::class_<Workspaces, std::shared_ptr<Workspaces>>(module, "Workspaces").def(py::init());

  py::class_<Loop>(module, "Loop")
      .def(py::init([](std::shared_ptr<Model> model, const Steps& steps, std::vector<Index> tallied,
                       std::vector<Index> stored, std::vector<std::pair<Index, Index>> spans,
                       const Stream& stream, int threads, std::shared_ptr<Workspaces> workspaces) {
        return std::make_unique<Loop>(model, records_of<Program::Step>(steps), tallied, stored,
                                      spans, stream, threads, workspaces);
      }))
      .def("advance",
           [](Loop& self, std::uint64_t first, const Array& given) {
             check(given.ndim() == 2 && given.shape(1) == self.given_width(),
                   "wrong shape for the given values");
             const Index count = given.shape(0);
             Array stored({count, self.stored_width()});
             double* const out = stored.mutable_data();
             without_gil([&] { self.advance(first, count, given.data(), out); });
             return stored;
           })
      .def("tallies", &Loop::tallies);
}

}  // namespace infobound
