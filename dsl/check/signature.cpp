#include "base/text.hpp"
#include "dsl/check/check.hpp"
#include "dsl/limits.hpp"

namespace spartile::dsl {
namespace {

using Form = syntax::Expr::Form;

ScalarType scalar_type(const Scope& scope, const Token& name) {
  if (const auto type = scalar_type_named(name.text)) return *type;
  std::vector<std::string> known{"f16", "bf16", "f32", "f64", "i32", "i64", "bool", "c64", "c128"};
  for (const TypeParameter& parameter : scope.op.types) known.push_back(parameter.name);
  scope.fail(name, "'{}' is not a type ({}){}", name.text, join(known),
             did_you_mean(name.text, known));
}

void check_type_parameter(Scope& scope, const syntax::TypeParameter& written) {
  scope.claim(written.name);
  if (scalar_type_named(written.name.text)) {
    scope.fail(written.name, "'{}' is already a type", written.name.text);
  }
  TypeParameter parameter{std::string(written.name.text)};
  if (written.fallback) parameter.fallback = scalar_type(scope, *written.fallback);
  scope.op.types.push_back(parameter);
}

// `index[V]`, `index[V][B, L]` and `index[R] like G`.
void check_index(Scope& scope, const syntax::Parameter& written, Tensor& tensor) {
  if (written.element || written.bound.size() != 1)
    scope.fail(*written.storage,
               "'index' takes one extent and no type, as in 'index[V]' or 'index[V][N]'");
  tensor.type = ScalarType::i32;
  tensor.bound = scope.extent(written.bound.front(), /*may_declare=*/true);
  if (tensor.shape.empty() && !written.like) return;
  tensor.type_parameter = TypeParameter::for_indices(tensor.name);
  scope.op.types.push_back({tensor.type_parameter, ScalarType::i32});
}

// `sparse T[M, K]`, `graph T[V, V]`, `voxels[V]` and `index[V]`.
void check_storage(Scope& scope, const syntax::Parameter& written, TensorId id) {
  Tensor& tensor = scope.op.tensors[id];
  const Token& storage = *written.storage;
  if (tensor.role != Tensor::Role::input) {
    scope.fail(storage, "an output cannot be '{}'; it is dense, or 'like' a sparse input",
               storage.text);
  }
  if (storage.text == "index") return check_index(scope, written, tensor);
  if (written.like) scope.fail(*written.like, "'{}' does not go with 'like'", storage.text);

  tensor.is_graph = storage.text == "graph";
  if (storage.text == "sparse" || tensor.is_graph) {
    if (tensor.shape.size() != 2) scope.fail(storage, "a sparse matrix has two extents");
    tensor.form = Tensor::Form::sparse;
    tensor.pattern = id;
    tensor.has_values = written.element.has_value();
    return;
  }
  if (written.element || tensor.shape.size() != 1) {
    scope.fail(storage, "'{0}' takes one extent and no type, as in '{0}[V]'", storage.text);
  }
  tensor.type = ScalarType::i32;
  tensor.form = Tensor::Form::voxels;
  tensor.has_values = false;
  if (tensor.shape[0].name().empty() || scope.op.cloud_of(tensor.shape[0]) != id) {
    scope.fail(written.shape[0].head, "voxels are counted by a name that no other voxels have");
  }
}

// `S: sparse[M, N] = product(A, transpose(B))`
void check_product(Scope& scope, const syntax::Expr& written, TensorId id) {
  constexpr std::string_view usage =
      "'S: sparse[M, N] = product(A, B)', where either may be 'transpose(A)'";
  Tensor& product = scope.op.tensors[id];
  if (written.form != Form::call || written.head.text != "product" || product.has_values)
    scope.fail(written.head, "write {}", usage);
  const Arguments arguments(scope, written, 2, {}, usage);
  std::vector<Extent> sides;
  for (const syntax::Expr& given : written.operands) {
    const bool is_transposed =
        given.form == Form::call && given.head.text == "transpose" && given.operands.size() == 1;
    const syntax::Expr& name = is_transposed ? given.operands[0] : given;
    const TensorId factor = name.form == Form::name ? scope.tensor(name.head) : id;
    const Tensor& pattern = scope.op.tensors[factor];
    if (factor == id || pattern.form != Tensor::Form::sparse)
      scope.fail(name.head, "'product' takes sparse inputs that come before it");
    product.factors.push_back({factor, is_transposed});
    sides.insert(sides.end(), {pattern.shape[is_transposed], pattern.shape[!is_transposed]});
  }
  if (sides[1] != sides[2] || product.shape != std::vector{sides[0], sides[3]}) {
    scope.fail(written.head, "shape mismatch: [{}, {}] times [{}, {}] does not give [{}, {}]",
               sides[0].text(), sides[1].text(), sides[2].text(), sides[3].text(),
               product.shape[0].text(), product.shape[1].text());
  }
}

void check_parameter(Scope& scope, const syntax::Parameter& written, bool is_output) {
  if (written.inout && !is_output) scope.fail(written.name, "'inout' belongs among the outputs");
  if (scope.op.tensors.size() == limits::parameters) {
    scope.fail(written.name, "an op has at most {} parameters", limits::parameters);
  }
  scope.claim(written.name);
  const auto id = static_cast<TensorId>(scope.op.tensors.size());
  scope.op.tensors.push_back({std::string(written.name.text), written.name.where});
  Tensor& tensor = scope.op.tensors.back();
  if (is_output) tensor.role = written.inout ? Tensor::Role::inout : Tensor::Role::output;

  if (const auto& element = written.element) {
    if (element->text == "position" &&
        std::ranges::count(scope.op.types, "position", &TypeParameter::name) == 0) {
      if (is_output || !written.like || !written.shape.empty()) {
        scope.fail(*element, "positions are an input, as in 'order: position like A'");
      }
      tensor.type = ScalarType::i32;
      tensor.holds_positions = true;
    } else {
      check_type(scope, *element, tensor);
    }
  }
  if (written.shape.size() + (written.like ? 2 : 0) > limits::rank) {
    scope.fail(written.name, "a tensor has at most {} axes", limits::rank);
  }
  for (const syntax::Expr& extent : written.shape) {
    tensor.shape.push_back(scope.extent(extent, /*may_declare=*/true));
  }
  if (written.storage) check_storage(scope, written, id);
  if (written.definition)
    (tensor.form == Tensor::Form::sparse ? check_product : check_strided)(scope,
                                                                          *written.definition, id);
}

void check_like(const Scope& scope, const syntax::Parameter& written) {
  const TensorId model = scope.tensor(*written.like);
  const Tensor& pattern = scope.op.tensors[model];
  if (pattern.form != Tensor::Form::sparse) {
    scope.fail(*written.like, "'like' needs a sparse input, and '{}' is not one", pattern.name);
  }
  Tensor& tensor = scope.op.tensors[scope.tensor(written.name)];
  tensor.form = Tensor::Form::entries;
  tensor.pattern = model;
  tensor.shape.insert(tensor.shape.begin(), pattern.shape.begin(), pattern.shape.end());
}

}  // namespace

void check_type(const Scope& scope, const Token& name, Tensor& tensor) {
  if (std::ranges::count(scope.op.types, name.text, &TypeParameter::name) > 0) {
    tensor.type_parameter = name.text;
  } else {
    tensor.type = scalar_type(scope, name);
  }
}

void check_signature(Scope& scope, const syntax::Op& written) {
  if (written.outputs.empty()) scope.fail(written.name, "an op needs an output");
  if (written.types.size() > limits::parameters) {
    scope.fail(written.name, "an op has at most {} type parameters", limits::parameters);
  }
  for (const auto& type : written.types) check_type_parameter(scope, type);
  for (const auto& input : written.inputs) check_parameter(scope, input, false);
  for (const auto& output : written.outputs) check_parameter(scope, output, true);
  // Last, so that `like` can name an input further along the list.
  for (const auto* parameters : {&written.inputs, &written.outputs}) {
    for (const syntax::Parameter& parameter : *parameters) {
      if (parameter.like) check_like(scope, parameter);
    }
  }
}

}  // namespace spartile::dsl
