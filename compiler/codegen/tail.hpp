#pragma once

#include "compiler/codegen/function_writer.hpp"

namespace spartile::compiler {

/// Has `finish`, which has just computed `vector` of the nest's elements, add their terms to the
/// thread's totals, and writes `Op::tail`.
void write_tail(KernelWriter& kernel, FunctionWriter& finish, const LoopNest& nest, int vector);

}  // namespace spartile::compiler
