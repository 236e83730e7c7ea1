// cuSPARSE's triangular solve and sparse product. Only what new values need is timed.
#include "runtime/timing/peers/cusparse_session.hpp"

namespace spartile::runtime {
namespace {

using Api = CusparseApi;
using Session = std::shared_ptr<CusparseSession>;

std::function<void()> prepare_product(const Session& session, const TwoSparse& product,
                                      const std::array<CusparseSession::Matrix, 2>& factors,
                                      int algorithm) {
  const Api& api = session->api;
  const ScalarType type = product.result.type;
  const std::int64_t rows = factors[0].rows;
  void* offsets = session->allocate(sizeof(std::int32_t) * (rows + 1));
  const Api::Handle a = session->as_csr(factors[0]), b = session->as_csr(factors[1]);
  const Api::Handle c = session->as_csr(
      {rows, factors[1].columns, 0, offsets, nullptr, nullptr, {nullptr, type, {0}}});
  const Api::Handle state =
      session->create(api.cusparseSpGEMM_createDescr, api.cusparseSpGEMM_destroyDescr);

  // Each stage is called once for its buffers' sizes, and again with them.
  const auto stage = [&](auto function, auto... buffers) {
    session->check(
        function(session->handle, Api::plain, Api::plain, a, b, c, algorithm, state, buffers...));
  };
  std::array<std::size_t, 5> bytes{};
  void* const none = nullptr;
  const auto buffer = [&](int which) { return session->allocate(bytes[which]); };
  stage(api.cusparseSpGEMMreuse_workEstimation, bytes.data(), none);
  stage(api.cusparseSpGEMMreuse_workEstimation, bytes.data(), buffer(0));
  stage(api.cusparseSpGEMMreuse_nnz, &bytes[1], none, &bytes[2], none, &bytes[3], none);
  stage(api.cusparseSpGEMMreuse_nnz, &bytes[1], buffer(1), &bytes[2], buffer(2), &bytes[3],
        buffer(3));

  std::array<Api::Size, 3> shape{};
  session->check(api.cusparseSpMatGetSize(c, shape.data(), &shape[1], &shape[2]));
  if (shape[2] != product.result.shape[0]) reject("its product has {} entries", shape[2]);
  session->check(api.cusparseCsrSetPointers(
      c, offsets, session->allocate(sizeof(std::int32_t) * shape[2]), product.result.data));
  stage(api.cusparseSpGEMMreuse_copy, &bytes[4], none);
  stage(api.cusparseSpGEMMreuse_copy, &bytes[4], buffer(4));
  return [=, alpha = session->scalar(type, product.alpha), beta = session->scalar(type, 0)] {
    session->check(session->api.cusparseSpGEMMreuse_compute(
        session->handle, Api::plain, Api::plain, alpha, a, b, beta, c,
        CusparseSession::cuda_type(type), algorithm, state));
  };
}

}  // namespace

Peer cusparse_peer(const Runtime& runtime, const TwoSparse& product) {
  const auto session = std::make_shared<CusparseSession>(runtime);
  require_packed(product.result, "cuSPARSE");
  const std::array factors{session->upload(product.factors[0], product.result.type),
                           session->upload(product.factors[1], product.result.type)};
  Peer peer{session->name()};
  for (const auto& [name, number] : {std::pair("SPGEMM_CSR_ALG_DETERMINITIC", 1),
                                     std::pair("SPGEMM_CSR_ALG_NONDETERMINITIC", 2)}) {
    try {
      peer.algorithms.push_back({name, prepare_product(session, product, factors, number)});
    } catch (const Error& error) {
      peer.algorithms.push_back({name, nullptr, error.what()});
    }
  }
  return peer;
}

Peer cusparse_peer(const Runtime& runtime, const TriangularSolve& solve) {
  const auto session = std::make_shared<CusparseSession>(runtime);
  const Api& api = session->api;
  for (const TensorView& view : {solve.right, solve.result}) require_packed(view, "cuSPARSE");
  const Api::Handle matrix = session->as_csr(session->upload(solve.matrix, solve.result.type));
  Api::FillMode half = solve.is_upper ? Api::upper : Api::lower;
  session->check(api.cusparseSpMatSetAttribute(matrix, Api::fill_mode, &half, sizeof half));

  const auto call =
      [=, one = session->scalar(solve.result.type, 1), b = session->as_vector(solve.right),
       x = session->as_vector(solve.result), type = CusparseSession::cuda_type(solve.result.type),
       state = session->create(api.cusparseSpSV_createDescr, api.cusparseSpSV_destroyDescr)](
          auto function, auto... last) {
        session->check(
            function(session->handle, Api::plain, one, matrix, b, x, type, 0, state, last...));
      };
  std::size_t bytes = 0;
  call(api.cusparseSpSV_bufferSize, &bytes);
  call(api.cusparseSpSV_analysis, session->allocate(bytes));
  return {session->name(), {{"SPSV_ALG_DEFAULT", [=] { call(session->api.cusparseSpSV_solve); }}}};
}

}  // namespace spartile::runtime
