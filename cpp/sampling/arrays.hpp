// Lane kernels on ordinary arrays, with one sample in each row.
#pragma once

#include <functional>
#include <span>

#include "field/sampler.hpp"

namespace infobound {

// Writes samples first to first + count - 1.
void sample_fields(const Sampler& sampler, const Stream& stream, std::uint64_t first, Index count,
                   int threads, double* fields);

// Maps rows of sampler.dimension() normals to fields.
void transform_normals(const Sampler& sampler, const double* normals, Index count, double* fields);

// Runs work(in, out) with `values` in every lane, and reads `results` from the start of `out`.
void on_one_sample(std::span<const double> values, Index workspace, std::span<double> results,
                   const std::function<void(const Real*, Real*)>& work);

// Spare lanes repeat the last row.
void rows_to_lanes(const double* rows, Index row_count, Index width, Real* packs);
// Rows are `stride` numbers apart.
void lanes_to_rows(const Real* packs, Index row_count, Index width, Index stride, double* rows);

}  // namespace infobound
