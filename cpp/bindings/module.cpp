#include "bindings/bindings.hpp"
#include "lanes/pack.hpp"
#include "lanes/parallel.hpp"

PYBIND11_MODULE(INFOBOUND_MODULE, module) {
  using namespace infobound;
  module.attr("LANES") = kLanes;
  module.def("default_threads", default_threads);
  bind_tally(module);
  bind_bounds(module);
  bind_field(module);
  bind_fit(module);
  bind_flow(module);
  bind_sampling(module);
  bind_paths(module);
  bind_text(module);
}
