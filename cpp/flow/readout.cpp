#include "flow/readout.hpp"

#include <limits>

namespace infobound {

Readout::Readout(std::shared_ptr<const Network> given_network, std::vector<Probe> given_probes)
    : network(std::move(given_network)), probes(std::move(given_probes)) {
  for (const Probe& probe : probes) {
    check(0 <= probe.in_case && probe.in_case < length(network->cases) &&
              probe.heads.has_shape(1, network->nodes) &&
              probe.fluxes.has_shape(1, length(network->from)) &&
              probe.inputs.has_shape(1, network->inputs) &&
              (!probe.track.tracker || (length(probe.track.target) == network->nodes &&
                                        probe.track.tracker->around.size() == network->nodes)),
          "a probe does not fit its network");
    cases = std::max(cases, probe.in_case + 1);
  }
}

template <class T>
void Readout::evaluate(const T* inputs, const T* all_heads, T* outputs) const {
  for (const Probe& probe : probes) {
    const T* const heads = all_heads + probe.in_case * network->nodes;
    T total = probe.heads.times(0, heads);
    if (probe.peak) {
      T greatest = -std::numeric_limits<double>::infinity();
      probe.heads.each(0, [&](Id node, double) { greatest = max(greatest, heads[node]); });
      total = fma(total, 0.0, greatest);
    }
    total += probe.inputs.times(0, inputs);
    probe.fluxes.each(0, [&](Id edge, double share) {
      const T drop = heads[network->from[edge]] - heads[network->to[edge]];
      total = fma(network->conductance.times(edge, inputs) * share, drop, total);
    });
    if (const Track& track = probe.track; track.tracker)
      for (int lane = 0; lane < kLanesOf<T>; ++lane) {
        const auto of = [&](const T* values) {
          return Tracker::Strided{reinterpret_cast<const double*>(values) + lane, kLanesOf<T>};
        };
        if (!std::isnan(lane_of(total, lane)))
          set_lane(total, lane,
                   track.tracker->time(track.start, track.target, track.captures, of(heads),
                                       of(inputs)));
      }
    *outputs++ = total;
  }
}

template void Readout::evaluate(const Real*, const Real*, Real*) const;
template void Readout::evaluate(const double*, const double*, double*) const;

}  // namespace infobound
