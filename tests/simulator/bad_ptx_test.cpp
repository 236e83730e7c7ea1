// PTX that is malformed or unsupported is refused when it is loaded, by its line.
#include <random>
#include <regex>

#include "tests/simulator/blame.hpp"
#include "tests/simulator/gpu.hpp"
#include "tests/simulator/nvrtc.hpp"

namespace spartile::sim::test {
namespace {

/// The statement stands on line 7, where no thread ever gets to.
std::string module_with(const std::string& statement) {
  return R"(.version 8.0
    .target sm_80
    .address_size 64
    .func again() { call again; }
    .visible .entry entry() {
      .reg .pred p; .reg .b32 r<4>; .reg .b64 wide; .shared .b32 stage; ret;
    )" + statement +
         "\n}";
}

TEST_CASE("each kind of mistake is named") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"frobnicate.b32 r0, r1;", "frobnicate.b32: this instruction is not supported"},
      {"wgmma.fence.sync.aligned;", "it needs .target sm_90a"},
      {"add.sat.s32 r0, r1, r2;", "the modifier .sat is not supported"},
      {"add.s32.s32 r0, r1, r2;", "the modifier .s32 is not supported"},
      {"add.f16x2 r0, r1, r2;", "the type .f16x2 is not supported"},
      {"add r0, r1, r2;", "its type is missing"},
      {"mul.s32 r0, r1, r2;", "only with .lo or .hi or .wide"},
      {"fma.f32 r0, r1, r2, r3;", "needs a rounding mode"},
      {"cvt.s32.f32 r0, r1;", "needs a rounding mode"},
      {"add.s32 r0, r1;", "too few operands"},
      {"add.s32 r0, r1, r2, r3;", "more operands"},
      {"bar.sync 1, 64;", "more operands"},
      {"add.s32 r0, r1, r4;", "'r4' is not declared"},
      {"mov.u32 r0, %clock;", "'%clock' is not declared, or not supported"},
      {"{ .reg .b32 inner; } mov.b32 r0, inner;", "'inner' is not declared"},
      {"add.s32 r0, r1, wide;", "'wide' has 64 bits where 32 are needed"},
      {"@r0 ret;", "'r0' has 32 bits where 1 are needed"},
      {"mov.u32 5, r0;", "cannot be written"},
      {"mov.u32 %tid.x, r0;", "cannot be written"},
      {"ld.global.v4.b32 {r0, r1}, [wide];", "a vector of 4"},
      {"ld.global.b32 r0, wide;", "an address in brackets"},
      {"ld.global.b32 r0, [stage];", "'stage' is in another state space"},
      {"cp.async.cg.shared.global [r0], [wide], 8;", "it copies 16 bytes"},
      {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 r0;", "only with .m16n8k16"},
      {"bra nowhere;", "'nowhere' is not declared"},
      {"bra r0;", "expected a label"},
      {"twice: twice:", "'twice' is declared twice"},
      {"call vprintf;", "'vprintf' is not a device function defined in this module"},
      {"mov.b32 r0, 0f3F80;", "expected a number"},
      {"mov.b32 r0 r1;", "expected ';'"},
      {".shared .b8 big[49153]; mov.u32 r0, big;", "past its limit of 49152 bytes"},
      {".texref t;", "expected a supported directive"},
      {"/* open", "this comment never ends"},
      {std::string(100, '{'), "nest too deeply"},
  };
  const Gpu gpu;
  CHECK_NOTHROW(Module(module_with("add.s32 r0, r1, r2;")));
  for (const auto& mistake : cases) {
    CAPTURE(mistake.first);
    CHECK_THROWS_WITH(Module(module_with(mistake.first)),
                      contains("CUDA_ERROR_INVALID_PTX: PTX line 7: ") && contains(mistake.second));
  }
  CHECK_THROWS_WITH(Module(module_with("call again;")), contains("line 4: call: recursion"));
  CHECK_THROWS_WITH(Module(""), contains("PTX line 1: expected '.version'"));
  CHECK_THROWS_WITH(Module("\177ELF"), contains("this is a cubin"));
}

TEST_CASE("code for a later architecture is refused") {
  const auto header = [](const std::string& target) {
    return ".version 8.0\n.target " + target + "\n.address_size 64";
  };
  const Gpu blackwell(4);
  CHECK_NOTHROW(Module(header("sm_90")));
  CHECK_THROWS_WITH(Module(header("sm_90a")), contains("line 2: code for sm_90a does not run"));
  CHECK_THROWS_WITH(Module(header("sm_120")), contains("does not run on sm_100"));
}

/// It has no loop, so a mutant that loads also ends.
constexpr auto many_features = R"(
__constant__ float table[4] = {1, 2, 3, 4};
__device__ __noinline__ float2 swap(float2 pair) { return {pair.y, pair.x}; }
extern "C" __global__ void entry(float4* data, int n) {
  __shared__ float4 stage[32];
  const unsigned slot = __cvta_generic_to_shared(stage + threadIdx.x);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2; cp.async.wait_all;"
               :: "r"(slot), "l"(data + threadIdx.x), "r"(n) : "memory");
  __syncthreads();
  float4 v = stage[31 - threadIdx.x];
  unsigned a, b;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(a), "=r"(b) : "r"(slot));
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
               " {%0, %1, %2, %3}, {%4, %5, %4, %5}, {%4, %5}, {%0, %1, %2, %3};"
               : "+f"(v.x), "+f"(v.y), "+f"(v.z), "+f"(v.w) : "r"(a), "r"(b));
  if (threadIdx.x % n < 5) v.x = swap({v.y, table[a % 4]}).x / n;
  v.y = __shfl_xor_sync(~0u, v.x, 1) + atomicAdd(&data->w, 1);
  data[threadIdx.x] = v;
})";

/// Deletes a token, or puts another from the same text in its place or before it.
std::string mutate(const std::vector<std::string>& tokens, std::mt19937& random) {
  const size_t place = random() % tokens.size();
  const std::string& other = tokens[random() % tokens.size()];
  const std::array<std::string, 3> replacements{"", other, other + tokens[place]};
  std::string text;
  for (size_t index = 0; index < tokens.size(); ++index) {
    text += index == place ? replacements[random() % 3] : tokens[index];
  }
  return text;
}

TEST_CASE("a mutant is refused by its line, or faults, or runs: it never crashes") {
  const std::string ptx = compile_to_ptx(many_features);
  const std::regex token(R"(\s*(//.*|[.%$]?\w+|\S))");
  const std::vector<std::string> tokens(std::sregex_token_iterator(ptx.begin(), ptx.end(), token),
                                        {});
  const auto outcome = [](const std::string& text) {
    const Gpu gpu;
    return failure_of([&] {
      // A mutant's parameters may be larger, and the driver copies as much as they declare.
      using Roomy = std::array<uint64_t, 64>;
      assemble(text)({}, Roomy{zeros<float>(128).address()}, Roomy{16});
    });
  };
  REQUIRE(outcome(ptx).empty());

  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const std::string mutant =
        trial % 10 ? mutate(tokens, random) : ptx.substr(0, random() % ptx.size());
    const std::string failure = outcome(mutant);
    CAPTURE(mutant, failure);
    REQUIRE((failure.empty() || failure.find("PTX line") != failure.npos ||
             failure.find("no kernel 'entry'") != failure.npos));
    refused += failure.starts_with("CUDA_ERROR_INVALID_PTX");
  }
  CHECK(refused > 2000);
}

}  // namespace
}  // namespace spartile::sim::test
