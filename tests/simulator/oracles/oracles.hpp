// A simulator and a kernel written from the same misreading agree with each other. So the meaning
// of the instructions is pinned by other people's kernels, which are known to be right on GPUs.
// Each function here runs some in the current context, and requires the right results.
#pragma once

#include <string>

namespace spartile::sim::test {

void run_cub_oracles();
void run_cute_oracles();
void run_triton_oracles();
void run_vkfft_oracles();
/// Triton's and CuTe's wgmma kernels, for sm_90 alone.
void run_warpgroup_oracles();

/// PTX that the build generated. It lies in oracles/, beside the folder of this program.
std::string oracle_ptx(const std::string& name);

}  // namespace spartile::sim::test
