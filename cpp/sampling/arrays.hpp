// Samplers and flows on ordinary arrays, with one sample in each row.
#pragma once

#include "field/sampler.hpp"
#include "flow/flow.hpp"

namespace infobound {

// Writes samples first to first + count - 1.
void sample_fields(const Sampler& sampler, const Stream& stream, std::uint64_t first, Index count,
                   int threads, double* fields);

// Maps rows of sampler.dimension() normals to fields.
void transform_normals(const Sampler& sampler, const double* normals, Index count, double* fields);

void solve_flow(const Flow& flow, const double* conductivity, Index count, double* solutions);

}  // namespace infobound
