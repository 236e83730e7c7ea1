#include "compiler/families/fft/ends.hpp"

#include "base/text.hpp"
#include "base/utility.hpp"
#include "compiler/lower/lower.hpp"
#include "templates/common/totals_format.cuh"

namespace spartile::compiler::fft {
namespace {

using namespace dsl;

// A transform's result is `values[e]`. A subscript is `Stepped`, which the language's functions do
// not take.
Resolver resolver(const LoopNest& nest) {
  return [&nest](const Expr& expr) -> std::optional<std::string> {
    if (expr.as<Transform>()) return "values[e]";
    const auto* value = expr.as<IndexValue>();
    const auto axis = value ? position_in(nest.batch, value->index) : std::nullopt;
    if (axis) return fmt::format("int(at.batch[{}])", *axis);
    return std::nullopt;
  };
}

Expr loaded_by(const Member& member, const Storage& home) {
  if (home.kind == Storage::Kind::statement) return member.first->operands[0];
  return {Access{member.statement.target, member.statement.indices}};
}

const Expr& reduction_of(const Statement& rider) {
  const Expr* found = nullptr;
  walk(rider.value, [&](const Expr& part) {
    if (found == nullptr && part.as<Reduction>()) found = &part;
  });
  return *found;
}

const Expr& term_of(const Expr& expr) {
  const Expr* term = &expr;
  while (term->as<Reduction>()) term = term->operands.data();
  return *term;
}

// The nth of some `Reductions`.
std::string total_at(std::size_t nth) {
  std::string path = "totals";
  while (nth-- > 0) path += ".rest";
  return path + ".first";
}

}  // namespace

template <class Write>
void EndWriter::for_each_member(std::string_view function, std::string_view parameters, int vector,
                                const Write& write) {
  for (int number = 0; const Member& member : fft_.members) {
    LoopNest nest = member.nest;
    FunctionWriter writer(kernel_, nest, vector, resolver(nest));
    write(writer, member, nest);
    writer.define(
        fmt::format("auto {}(Member<{}>, const Subscripts& at{})", function, number++, parameters));
  }
}

std::string EndWriter::load(const Storage& home) {
  if (home.kind == Storage::Kind::workspace) return workspace("from", home);
  const bool is_real = loads_reals(home);
  for_each_member(
      "load", "", vector(is_real), [&](FunctionWriter& function, const Member& member, LoopNest&) {
        function.add(
            fmt::format("return Vector<{}, {}>::from([&](int e) {{\n      return {};\n    }});",
                        cuda_type(op_, is_real ? Kind::real : Kind::complex), vector(is_real),
                        function.value(loaded_by(member, home))));
      });
  return statements(is_real);
}

// Only what differs from point to point is worth it.
void EndWriter::prefetch(const Storage& home) {
  if (home.kind == Storage::Kind::workspace) return;
  for_each_member("prefetch", "", 1,
                  [&](FunctionWriter& function, const Member& member, LoopNest&) {
                    std::vector<Expr> volumes;
                    const Expr loaded = loaded_by(member, home);
                    walk(loaded, [&](const Expr& part) {
                      const auto* access = part.as<Access>();
                      if (access && std::ssize(access->indices) >= fft_.transform().axes)
                        intern(volumes, part);
                    });
                    for (const Expr& access : volumes)
                      function.add(fmt::format("prefetch_to_l2(&{});", function.vector(access)));
                  });
}

std::string EndWriter::store(const Storage& home) {
  if (home.kind == Storage::Kind::workspace) return workspace("to", home);
  const bool is_own = home.kind == Storage::Kind::statement;
  const bool is_real = is_own && fft_.members.front().result().kind == Kind::real;
  for_each_member("store", ", const auto* values", vector(is_real),
                  [&](FunctionWriter& function, const Member& member, LoopNest& nest) {
                    if (!is_own) nest.statements.front().value = member.result();
                    if (!is_own || member.is_stored) function.store_outputs();
                  });
  return statements(is_real);
}

void EndWriter::between() {
  for_each_member(
      "between", ", const auto* values", 1,
      [&](FunctionWriter& function, const Member& member, LoopNest&) {
        function.begin_with("constexpr int e = 0;");
        function.add(fmt::format("return convert<{}>({});", cuda_type(op_, Kind::complex),
                                 function.value(member.second->operands[0])));
      });
}

std::string EndWriter::riders(bool turns, bool ends, std::int64_t sharing, std::int64_t blocks) {
  std::vector<const Statement*> riders;
  std::vector<Expr> reductions;
  for (const Statement& rider : fft_.riders) {
    if (rider.as<Statement::Rider>()->is_between ? !turns : !ends) continue;
    riders.push_back(&rider);
    reductions.push_back(reduction_of(rider));
  }
  kernel_.alias("Totals", riders.empty() ? "NoTotals" : reductions_type(op_, reductions));
  if (riders.empty()) return "{}";
  for (const bool is_between : {true, false}) write_terms(riders, is_between);

  std::vector<std::string> calls;
  for (std::size_t nth = 0; nth < riders.size(); ++nth) {
    const Statement& rider = *riders[nth];
    const std::vector<IndexId>& point = rider.as<Statement::Rider>()->point;
    std::int64_t count = 1;
    for (const IndexId index : std::span(point).subspan(rider.indices.size())) {
      count *= fft_.problem.value_of(op_.indices[index].range);
    }
    const LoopNest nest{.statements = {rider}, .batch = rider.indices};
    FunctionWriter finish(kernel_, nest, 1, [&](const Expr& expr) -> std::optional<std::string> {
      if (!expr.as<Reduction>()) return std::nullopt;
      return fmt::format("{}.result({})", total_at(nth), kernel_.extent(Extent(count)));
    });
    finish.add(fmt::format("{} = convert<{}>({});", finish.element(target_of(rider)),
                           cuda_type(op_.tensors[rider.target].type), finish.value(rider.value)));
    finish.define(fmt::format("void finish{}(const Point& at, const Config::Totals& totals)", nth));
    calls.push_back(fmt::format("finish{}(at, totals);", nth));
  }
  kernel_.define(fmt::format(
      "__device__ void finish(const Point& at, const Config::Totals& totals) const {{ {} }}",
      join(calls, " ")));

  constexpr int largest_total = 16;
  const int bytes = largest_total * static_cast<int>(riders.size());
  totals_bytes_ = warp_size * bytes;
  return designated(
      {kernel_.pointer("void", "partials",
                       program_.add_scratch(blocks / sharing * totals_partials(sharing) * bytes)),
       kernel_.pointer(
           "unsigned", "tickets",
           program_.add_zeros(blocks / sharing * totals_tickets(sharing) * sizeof(unsigned))),
       kernel_.integer("sharing", sharing)});
}

void EndWriter::write_terms(const std::vector<const Statement*>& riders, bool is_between) {
  const int width = vector(!is_between && fft_.members.front().result().kind == Kind::real);
  std::vector<std::string> calls;
  for (std::size_t nth = 0; nth < riders.size(); ++nth) {
    const auto& [point, rides_between] = *riders[nth]->as<Statement::Rider>();
    if (rides_between != is_between) continue;
    const LoopNest nest{.feature = point.back(), .batch = {point.begin(), point.end() - 1}};
    FunctionWriter term(kernel_, nest, width, resolver(nest));
    term.add(fmt::format("for (int e = 0; e < {}; ++e) {}.add({});", width, total_at(nth),
                         term.term(term_of(reduction_of(*riders[nth])))));
    term.define(fmt::format(
        "void add{}(const Subscripts& at, const auto* values, Config::Totals& totals)", nth));
    calls.push_back(fmt::format("add{}(at, values, totals);", nth));
  }
  kernel_.define(
      fmt::format("__device__ void add_{}(const Subscripts& at, const auto* values, "
                  "Config::Totals& totals) const {{ {} }}",
                  is_between ? "between" : "result", join(calls, " ")));
}

bool EndWriter::loads_reals(const Storage& home) const {
  return home.kind == Storage::Kind::statement && fft_.transform().real &&
         !fft_.transform().inverse;
}

int EndWriter::vector(bool is_real) const {
  return is_real && fft_.is_packed && kernel_.is_regular() ? 2 : 1;
}

std::string EndWriter::statements(bool is_real) const {
  return fmt::format("Statements<Elements::{}, {}>{{}}",
                     !is_real         ? "complex"
                     : fft_.is_packed ? "real_pairs"
                                      : "real",
                     vector(is_real));
}

std::string EndWriter::workspace(const char* name, const Storage& home) {
  const Extents& strides = home.strides;
  return fmt::format("Workspace<Config::Real, {}, {}, {}, {}>{{{}}}", strides[0], strides[1],
                     strides[2], strides[3],
                     kernel_.pointer(cuda_type(op_, Kind::complex), name, home.buffer));
}

}  // namespace spartile::compiler::fft
