// The C API for types, tensors and arguments.
#include "runtime/c/handles.hpp"

using namespace spartile;
using namespace spartile::c;

static_assert(SPARTILE_F16 == int(ScalarType::f16) + 1 &&
              SPARTILE_I32 == int(ScalarType::i32) + 1 &&
              SPARTILE_BOOL == int(ScalarType::boolean) + 1);

// From 1, so that a field that was left at zero is refused.
ScalarType c::type_of(spartile_type type) {
  if (type < SPARTILE_F16 || type > SPARTILE_BOOL) reject("{} is no spartile_type", type);
  return static_cast<ScalarType>(type - 1);
}

TensorView c::view_of(const spartile_tensor& tensor) {
  if (tensor.rank < 0) reject("a tensor cannot have {} axes", tensor.rank);
  const Shape shape(array_at(tensor.shape, tensor.rank, "a tensor's shape"));
  return {
      tensor.data, type_of(tensor.type), shape,
      tensor.strides ? Shape(std::span(tensor.strides, tensor.rank)) : shape.row_major_strides()};
}

void c::translate_arguments(const std::vector<Parameter>& parameters,
                            const spartile_argument* arguments, std::size_t count,
                            std::vector<Argument>& translated) {
  translated.clear();
  for (const spartile_argument& argument : array_at(arguments, count, "the array of arguments")) {
    const std::string_view name = required(argument.name, "an argument's name");
    const TensorView view = view_of(argument.tensor);
    const bool is_scalar = std::ranges::any_of(parameters, [&](const Parameter& parameter) {
      return parameter.form == Parameter::Form::scalar && parameter.name == name;
    });
    if (!is_scalar) {
      translated.emplace_back(name, view);
    } else if (view.shape.empty() && view.data != nullptr) {
      translated.emplace_back(name, load_scalar(view.type, view.data));
    } else if (view.shape == Shape{1}) {
      translated.emplace_back(name, TensorView(view.data, view.type, {}));
    } else {
      reject(
          "'{}' is a scalar, so it takes rank 0 and a pointer to host memory, or the shape [1] on "
          "the device",
          name);
    }
  }
}

std::vector<Argument> c::arguments_in(const spartile_inputs* inputs, const spartile_op& op) {
  const spartile_inputs given = read_struct(inputs, "spartile_inputs");
  std::vector<Argument> arguments;
  translate_arguments(op.parameters, given.arguments, given.argument_count, arguments);
  for (const auto& [name, csr] : array_at(given.patterns, given.pattern_count, "patterns")) {
    arguments.emplace_back(required(name, "a pattern's name"), view_of(csr));
  }
  return arguments;
}
