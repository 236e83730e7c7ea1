// Planted bugs in the use of wgmma. The oracles pin what it computes.
#include <map>

#include "tests/simulator/blame.hpp"
#include "tests/simulator/gpu.hpp"

namespace spartile::sim::test {
namespace {

/// A kernel from steps, which are written in the words below. A thread's part of the 64 x 16 matrix
/// in shared memory is 16 bytes, and B is the first 8 rows of it.
std::string ptx_of(const std::vector<std::string>& steps) {
  const std::string product = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3},";
  const std::map<std::string, std::string> words{
      {"store", "st.shared.v4.b32 [own], {a0, a0, a0, a0};"},
      {"copy", "cp.async.cg.shared.global [own], [out], 16; cp.async.wait_all;"},
      {"proxy", "fence.proxy.async;"},
      {"barrier", "bar.sync 0;"},
      {"fence", "wgmma.fence.sync.aligned;"},
      {"multiply", product + " matrix, matrix, 1, 1, 1, 0, 0;"},
      {"multiply registers", product + " {a0, a1, a2, a3}, matrix, 1, 1, 1, 0;"},
      {"commit", "wgmma.commit_group.sync.aligned;"},
      {"wait", "wgmma.wait_group.sync.aligned 0;"},
      {"use total", "st.global.f32 [out], d3;"},
      {"change fragment", "mov.b32 a2, 0;"}};
  std::string ptx = R"(.version 8.0
    .target sm_90a
    .address_size 64
    .visible .entry entry(.param .u64 pointer) {
      .shared .align 1024 .b8 staged[2048];
      .reg .b32 a<4>, own, warp; .reg .f32 d<8>; .reg .b64 out, matrix, wide; .reg .pred first;
      ld.param.u64 out, [pointer];
      mov.u32 own, %tid.x; shr.u32 warp, own, 5; shl.b32 own, own, 4; setp.eq.u32 first, warp, 0;
      mov.u64 wide, staged; shr.u64 wide, wide, 4; add.u64 matrix, wide, 0x1000080000;
      mov.u32 a0, staged; add.u32 own, own, a0;
  )";
  for (const char* index : {"0", "1", "2", "3"}) {
    ptx += std::string("mov.b32 a") + index + ", 0x3c003c00; mov.f32 d" + index + ", 0f00000000;";
  }
  for (const std::string& step : steps)
    ptx += '\n' + (words.contains(step) ? words.at(step) : step);
  return ptx + "\nret; }";
}

std::string failure_in(const std::vector<std::string>& steps, unsigned threads = 128) {
  const Gpu gpu;
  return failure_of([&] { assemble(ptx_of(steps))({2, threads}, zeros<float>(4)); });
}

/// The same, once the matrix is ready.
std::string failure_after_staging(std::vector<std::string> steps) {
  steps.insert(steps.begin(), {"store", "proxy", "barrier"});
  return failure_in(steps);
}

TEST_CASE("wgmma runs only on sm_90, and its work is counted") {
  const std::string ptx = ptx_of({"store", "proxy", "barrier", "fence", "multiply",
                                  "multiply registers", "commit", "wait", "use total"});
  {
    const Gpu gpu;
    const Buffer<float> out(1);
    assemble(ptx)({1, 128}, out);
    CHECK(out.read()[0] == 32);
    CHECK(Gpu::counter("mma_flops") == 2 * (2 * 64 * 8 * 16));
    // The stores, A once and B twice, at 128 bytes a cycle.
    CHECK(Gpu::counter("shared_wavefronts") == (2048 + 2048 + 2 * 256) / 128);
  }
  const Gpu later(4);
  CHECK_THROWS_WITH(assemble(ptx), contains("code for sm_90a does not run on sm_100"));
}

TEST_CASE("a wgmma owns its accumulators until the wait that covers it") {
  const auto unwaited = contains("uses an accumulator before it has waited for the wgmma at");
  CHECK(failure_after_staging({"fence", "multiply", "commit", "wait", "use total"}).empty());
  CHECK_THAT(failure_after_staging({"fence", "multiply", "commit", "use total"}), unwaited);
  CHECK_THAT(failure_after_staging({"fence", "multiply", "wait", "use total"}), unwaited);

  const std::string lax = "wgmma.wait_group.sync.aligned 1;";
  CHECK_THAT(failure_after_staging({"fence", "multiply", "commit", lax, "use total"}), unwaited);
  CHECK(failure_after_staging({"fence", "multiply", "commit", "commit", lax, "use total"}).empty());
  CHECK_THAT(failure_after_staging(
                 {"fence", "multiply", "commit", "multiply", "commit", lax, "use total"}),
             unwaited);

  const std::string wider =
      "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {d0, d1, d2, d3, d4, d5, d6, d7}, "
      "matrix, matrix, 0, 1, 1, 0, 0;";
  CHECK_THAT(failure_after_staging({"fence", "multiply", wider}), unwaited);
  CHECK(failure_after_staging({"fence", "multiply", "commit", "wait", "fence", wider}).empty());
}

TEST_CASE("a wgmma owns its registers of A until the wait") {
  CHECK(failure_after_staging({"fence", "multiply registers", "commit", "wait", "change fragment"})
            .empty());
  CHECK_THAT(failure_after_staging({"fence", "multiply registers", "commit", "change fragment"}),
             contains("uses a register of A before it has waited"));
}

TEST_CASE("a wgmma needs a wgmma.fence since its registers were last used") {
  CHECK_THAT(failure_after_staging({"multiply"}), contains("no wgmma.fence comes before"));
  CHECK_THAT(failure_after_staging({"fence", "use total", "multiply"}),
             contains("no wgmma.fence since") && contains("st.global.f32"));
  CHECK_THAT(failure_after_staging({"fence", "change fragment", "multiply registers"}),
             contains("no wgmma.fence since") && contains("mov.b32"));
  CHECK(failure_after_staging({"fence", "change fragment", "multiply"}).empty());
}

TEST_CASE("a wgmma sees a write only after the writer's proxy fence and then a barrier") {
  const std::string write = GENERATE("store", "copy");
  const auto unfenced = contains("no fence.proxy.async");
  CHECK(failure_in({write, "proxy", "barrier", "fence", "multiply"}).empty());
  CHECK_THAT(failure_in({write, "barrier", "fence", "multiply"}), unfenced);
  CHECK_THAT(failure_in({"proxy", write, "barrier", "fence", "multiply"}), unfenced);
  CHECK_THAT(failure_in({write, "barrier", "proxy", "fence", "multiply"}), unfenced);
  CHECK_THAT(failure_in({write, "@first fence.proxy.async;", "barrier", "fence", "multiply"}),
             unfenced);
  CHECK_THAT(failure_in({write, "proxy", "fence", "multiply"}),
             contains("race") || contains("nothing wrote"));
  // What an earlier product was allowed to read is no precedent.
  CHECK_THAT(failure_after_staging(
                 {"fence", "multiply", "commit", "wait", "barrier", write, "barrier", "multiply"}),
             unfenced);
}

TEST_CASE("a wgmma reads only what was written and has landed") {
  CHECK_THAT(failure_in({"fence", "multiply"}), contains("nothing wrote"));
  CHECK_THAT(failure_in({"cp.async.cg.shared.global [own], [out], 16;", "proxy", "barrier", "fence",
                         "multiply"}),
             contains("has waited for its copy"));
  CHECK_THAT(failure_after_staging({"add.u64 matrix, matrix, 1;", "fence", "multiply"}),
             contains("ILLEGAL_ADDRESS") && contains("offset 2048 of 2048"));
}

TEST_CASE("a wgmma owns its shared memory until every warp has waited") {
  const std::string write = GENERATE("store", "copy");
  CHECK(failure_after_staging({"fence", "multiply", "commit", "wait", "barrier", write}).empty());
  CHECK_THAT(failure_after_staging({"fence", "multiply", "commit", "barrier", write}),
             contains("before every warp has waited for the wgmma that reads it"));
  CHECK_THAT(failure_after_staging({"fence", "multiply", "commit", "barrier", "wait", write}),
             contains("race") && contains("the wgmma that reads it"));
  // Warp 0 writes last, when the others' products have ended.
  CHECK_THAT(failure_after_staging({"fence", "multiply", "commit", "wait",
                                    "@first atom.global.add.u32 a0, [out], 0;",
                                    "@first st.shared.b32 [own], a1;"}),
             contains("with no barrier since another warp waited for"));
}

TEST_CASE("the warps of a warpgroup must keep together") {
  const auto diverged = contains("the warpgroup has diverged");
  CHECK_THAT(failure_in({"@first wgmma.fence.sync.aligned;"}), diverged);
  CHECK_THAT(failure_in({"@first wgmma.fence.sync.aligned;", "commit"}), diverged);
  CHECK_THAT(failure_in({"@!first bra skip;", "fence", "skip:", "barrier"}), diverged);
  CHECK_THAT(failure_in({"fence"}, 96), diverged && contains("its warp 3 does not run this"));
  CHECK_THAT(failure_in({"fence"}, 120), contains("not every thread of the warp"));
  CHECK(failure_in({"setp.lt.u32 first, warp, 4; @first wgmma.fence.sync.aligned;"}, 256).empty());

  const auto disagree = contains("must agree on a descriptor");
  CHECK_THAT(
      failure_after_staging({"@first sub.u64 matrix, matrix, 0x10000;", "fence", "multiply"}),
      disagree);
  CHECK_THAT(failure_after_staging({"cvt.u64.u32 matrix, own;", "fence", "multiply"}), disagree);
}

TEST_CASE("a wgmma outside the subset is refused") {
  const std::string start = "wgmma.mma_async.sync.aligned.";
  CHECK_THAT(failure_in({start + "m64n8k16.f16.f16.f16 {a0, a1};"}), contains("add up in f32"));
  CHECK_THAT(failure_in({start + "m64n12k16.f32.f16.f16 {d0};"}), contains("m64nNk16"));
  CHECK_THAT(
      failure_in({start + "m64n8k16.f32.f16.f16 {d0, d1, d2, d3}, matrix, matrix, 1, 2, 1, 0, 0;"}),
      contains("expected 1 or -1"));
  CHECK_THAT(
      failure_after_staging({"or.b64 matrix, matrix, 0x2000000000000;", "fence", "multiply"}),
      contains("base offset"));
}

}  // namespace
}  // namespace spartile::sim::test
