// cuSPARSE's CSR and COO algorithms, preprocessed, with sums in f32 for the 16-bit types.
#include "runtime/timing/peers/cusparse_session.hpp"

namespace spartile::runtime {
namespace {

using Api = CusparseApi;

struct Choice {
  const char* name;
  int number;
  bool takes_coordinates = false;
};

constexpr std::array<Choice, 4> spmm_algorithms{{{"SPMM_CSR_ALG1", 4},
                                                 {"SPMM_CSR_ALG2", 6},
                                                 {"SPMM_CSR_ALG3", 12},
                                                 {"SPMM_COO_ALG4", 5, true}}};
constexpr std::array<Choice, 2> spmv_algorithms{{{"SPMV_CSR_ALG1", 2}, {"SPMV_CSR_ALG2", 3}}};
constexpr Choice sddmm_algorithm{"SDDMM_ALG_DEFAULT", 0};

template <class Calls, class... Arguments>
Peer::Algorithm prepare(const std::shared_ptr<CusparseSession>& session, const Choice& choice,
                        const Calls& calls, Arguments... arguments) {
  const auto call = [=](auto function, auto* last) {
    return function(session->handle, arguments..., choice.number, last);
  };
  std::size_t bytes = 0;
  Api::Status status = call(calls.buffer_size, &bytes);
  void* buffer = session->allocate(bytes);
  if (status == Api::success) {
    // Not every algorithm has anything to preprocess.
    status = call(calls.preprocess, buffer);
    if (status == Api::success || status == Api::not_supported) status = call(calls.run, buffer);
  }
  if (status != Api::success)
    return {choice.name, nullptr, session->api.cusparseGetErrorString(status)};
  return {choice.name, [=, run = calls.run] { session->check(call(run, buffer)); }};
}

}  // namespace

Peer cusparse_peer(const Runtime& runtime, const SparseProduct& product) {
  const auto session = std::make_shared<CusparseSession>(runtime);
  if (product.right.shape.element_count() == 0) reject("cuSPARSE is not timed on an empty product");
  const ScalarType sums = size_of(product.result.type) == 2 ? ScalarType::f32 : product.result.type;
  const cudaDataType type = CusparseSession::cuda_type(sums);
  const void* alpha = session->scalar(sums, product.alpha);
  const void* beta = session->scalar(sums, product.beta);
  CusparseSession::Matrix matrix = session->upload(product.sparse, product.right.type);

  Peer peer{session->name()};
  if (product.left) {
    matrix.values = product.result;
    peer.algorithms.push_back(prepare(session, sddmm_algorithm, session->api.sddmm, Api::plain,
                                      Api::transposed, alpha, session->as_matrix(*product.left),
                                      session->as_matrix(product.right), beta,
                                      session->as_csr(matrix), type));
    if (product.sparse.values)
      peer.complete = scaler(runtime, product.result, 1, product.sparse.values);
    return peer;
  }
  for (const Choice& choice : spmm_algorithms) {
    peer.algorithms.push_back(prepare(
        session, choice, session->api.spmm, Api::plain, Api::plain, alpha,
        choice.takes_coordinates ? session->as_coordinates(matrix) : session->as_csr(matrix),
        session->as_matrix(product.right), beta, session->as_matrix(product.result), type));
  }
  if (product.right.shape[1] != 1 || product.right.strides[0] != 1) return peer;
  for (const Choice& choice : spmv_algorithms) {
    peer.algorithms.push_back(prepare(session, choice, session->api.spmv, Api::plain, alpha,
                                      session->as_csr(matrix), session->as_vector(product.right),
                                      beta, session->as_vector(product.result), type));
  }
  return peer;
}

}  // namespace spartile::runtime
