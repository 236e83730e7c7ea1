#include "compiler/families/fft/fft.hpp"
#include "compiler/families/gemm/conv/conv.hpp"
#include "compiler/families/gemm/product/product.hpp"
#include "compiler/families/intersection/intersection.hpp"
#include "compiler/families/matrix/matrix.hpp"
#include "compiler/families/pointwise/pointwise.hpp"
#include "compiler/families/sweep/sweep.hpp"
#include "compiler/families/traversal/traversal.hpp"

namespace spartile::compiler {

// A loop nest goes to the first that matches it.
const std::vector<Family>& families() {
  static const std::vector<Family> table{
      fft_family(),  traversal_family(), sweep_family(),  intersection_family(),
      conv_family(), product_family(),   matrix_family(), pointwise_family(),
  };
  return table;
}

}  // namespace spartile::compiler
