// The generated text that the matrix kernels share. templates/matrix/slab.cuh is its other half.
#pragma once

#include "compiler/codegen/function_writer.hpp"
#include "compiler/families/matrix/path.hpp"

namespace spartile::compiler {

/// Writes the lane shape into `Config`, and the nest's statements into `Op`.
void write_op(KernelWriter& kernel, const MatrixProblem& matrix, const LaneShape& shape);

/// The same for a kernel that computes the problem's scores and softmax as it goes.
void write_scored_op(KernelWriter& kernel, const MatrixProblem& matrix, const LaneShape& shape,
                     int depth_vector);

/// Writes the `Entry` struct and the function that fills it. Returns whether that reads the entry's
/// row or column.
bool write_entry(KernelWriter& kernel, const MatrixProblem& matrix, std::string_view signature,
                 const Resolver& scores = nullptr);

/// Writes `Op::dense` and `Op::scale`, for tensor cores.
void write_dense_and_scale(KernelWriter& kernel, const MatrixProblem& matrix,
                           std::span<const LinearMessage> products, int vector);

/// Writes `Op::stage_source`, which starts the copy of a `Source` to shared memory.
void write_stage_source(KernelWriter& kernel, const MatrixProblem& matrix, const LaneShape& shape);

/// Writes how the kernel's entries are listed into `Config`, and returns the plan's `.list` field.
std::string list_field(KernelWriter& kernel, Listing listing,
                       const MatrixProblem::ListBuffers& buffers);

struct MergeShape {
  std::vector<Split> splits;
  int piece_count;
  int places;                        ///< Lanes' totals in each piece.
  std::int64_t unlisted_splits = 0;  ///< That the device may make.
};

/// Allocates the space in which split work is merged, and returns the plan's `.merge` field.
std::string merge_field(KernelWriter& kernel, Program& program, const MatrixProblem& matrix,
                        const LaneShape& shape, MergeShape merge);

/// Finishes a kernel whose template takes `(op, width, batch, plan)`.
Launch& finish_kernel(KernelWriter& kernel, Variant& variant, const MatrixProblem& matrix,
                      const LaneShape& shape, const std::vector<std::string>& plan_fields,
                      std::int64_t task_blocks);

}  // namespace spartile::compiler
