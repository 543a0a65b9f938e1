// Functions of a path's state and time, evaluated for a tile of paths at once.
#pragma once

#include <functional>

#include "sampling/program.hpp"
#include "sparse/rows.hpp"

namespace infobound {

// A tile holds each number as a row of `packs` packs. Its inputs are the state and then the time.
class PathFunction {
 public:
  virtual ~PathFunction() = default;

  // The rows that it writes.
  virtual Index rows() const = 0;
  // Packs of scratch for each pack of paths.
  virtual Index scratch() const { return 0; }
  // `live` is 1 for each path that needs a result; the others may get anything. Rows keep their
  // values from one call to the next, unless this is the `first`.
  virtual void evaluate(const Real* inputs, const Real* live, Index packs, bool first, Real* rows,
                        Real* scratch) const = 0;
};

// Each row is a register of a program.
class ProgramFunction final : public PathFunction {
 public:
  ProgramFunction(const std::vector<Program::Step>& steps, Index inputs)
      : program_(steps, inputs) {}
  Index rows() const override { return program_.registers(); }
  void evaluate(const Real* inputs, const Real*, Index packs, bool first, Real* rows,
                Real*) const override {
    program_.run_rows(inputs, packs, first, rows);
  }

 private:
  Program program_;
};

// A sparse matrix times the inputs, plus an offset.
class LinearFunction final : public PathFunction {
 public:
  LinearFunction(SparseRows matrix, std::vector<double> offset, Index inputs);
  Index rows() const override { return length(offset_); }
  void evaluate(const Real* inputs, const Real*, Index packs, bool, Real* rows,
                Real*) const override;

 private:
  SparseRows matrix_;
  std::vector<double> offset_;
};

// The user's own, for one path at a time. Any output that it leaves is NaN.
class CompiledFunction final : public PathFunction {
 public:
  using Pointer = void (*)(const double* state, double time, double* outputs);

  CompiledFunction(Pointer call, Index inputs, Index outputs)
      : call_(call), dimension_(inputs - 1), outputs_(outputs) {}
  Index rows() const override { return outputs_; }
  Index scratch() const override { return dimension_ + outputs_; }
  void evaluate(const Real* inputs, const Real* live, Index packs, bool, Real* rows,
                Real* scratch) const override;

 private:
  Pointer call_;
  Index dimension_, outputs_;
};

// The user's own, for all the live paths at once, in no set order.
class BatchFunction final : public PathFunction {
 public:
  // `gather` writes a row of `paths` numbers for each input, wherever the callback wants them. Each
  // output is such a row too, and those lie `stride` apart.
  using Gather = std::function<void(double* inputs)>;
  using Callback =
      std::function<void(const Gather& gather, Index paths, double* outputs, Index stride)>;

  // With one input fewer than the tile has, it is not given the time.
  BatchFunction(Callback callback, Index inputs, Index outputs)
      : callback_(std::move(callback)), inputs_(inputs), outputs_(outputs) {}
  Index rows() const override { return outputs_; }
  void evaluate(const Real* inputs, const Real* live, Index packs, bool, Real* rows,
                Real*) const override;

 private:
  Callback callback_;
  Index inputs_, outputs_;
};

}  // namespace infobound
