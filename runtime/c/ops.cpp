// The C API for ops, their gradients and their parameters.
#include "runtime/c/handles.hpp"

using namespace spartile;
using namespace spartile::c;

static_assert(SPARTILE_ROLE_OUTPUT == int(Parameter::Role::output) &&
              SPARTILE_ROLE_INOUT == int(Parameter::Role::inout));
static_assert(SPARTILE_FORM_SCALAR == int(Parameter::Form::scalar) &&
              SPARTILE_FORM_SPARSE == int(Parameter::Form::sparse) &&
              SPARTILE_FORM_ENTRIES == int(Parameter::Form::entries) &&
              SPARTILE_FORM_VOXELS == int(Parameter::Form::voxels));
static_assert(std::extent_v<decltype(spartile_layout::shape)> == Shape::max_rank);

namespace {

Op op_of(const Spec& spec, const char* name) { return name ? spec.op(name) : spec.op(); }

}  // namespace

spartile_status spartile_op_load(const char* path, const char* op_name, spartile_op** op) {
  return create(op, [&] { return op_of(load(required(path, "the path")), op_name); });
}

spartile_status spartile_op_parse(const char* text, const char* op_name, spartile_op** op) {
  return create(op, [&] { return op_of(parse(required(text, "the text")), op_name); });
}

spartile_status spartile_op_builtin(const char* spec_name, const char* op_name, spartile_op** op) {
  return create(op,
                [&] { return op_of(builtin(required(spec_name, "the spec's name")), op_name); });
}

spartile_status spartile_op_from_bundle(const spartile_bundle* bundle, const char* op_name,
                                        spartile_op** op) {
  return create(op, [&] {
    return required(bundle, "the bundle")->value.op(required(op_name, "the op's name"));
  });
}

spartile_status spartile_op_gradient(const spartile_op* op, const char* const* inputs, size_t count,
                                     spartile_op** gradient) {
  return create(gradient,
                [&] { return required(op, "the op")->value.gradient(strings_at(inputs, count)); });
}

const char* spartile_op_source(const spartile_op* op) {
  return op ? op->value.source().c_str() : "";
}

void spartile_op_destroy(spartile_op* op) { delete op; }

size_t spartile_op_parameter_count(const spartile_op* op) { return op ? op->parameters.size() : 0; }

spartile_status spartile_op_get_parameter(const spartile_op* op, size_t index,
                                          spartile_parameter* parameter) {
  return guarded([&] {
    const Parameter& found = element_at(required(op, "the op")->parameters, index, "parameter");
    write_struct(parameter,
                 {.name = found.name.c_str(),
                  .gradient_of = found.gradient_of.c_str(),
                  .role = static_cast<spartile_role>(found.role),
                  .form = static_cast<spartile_form>(found.form),
                  .has_values = found.has_values},
                 "spartile_parameter");
  });
}

spartile_status spartile_op_get_layout(const spartile_op* op, const spartile_bindings* bindings,
                                       const char* name, spartile_layout* layout) {
  return guarded([&] {
    const auto layouts =
        required(op, "the op")->value.layouts(required(bindings, "the bindings")->names);
    const auto found = layouts.find(required(name, "the name"));
    if (found == layouts.end()) reject("'{}' takes no tensor '{}'", op->value.name(), name);
    const auto& [type, shape] = found->second;
    *required(layout, "the pointer for the result") = {code_of(type),
                                                       static_cast<std::int32_t>(shape.size())};
    std::ranges::copy(shape, layout->shape);
  });
}

spartile_status spartile_op_get_pattern(const spartile_op* op, const spartile_bindings* bindings,
                                        const char* name, spartile_pattern** pattern) {
  return create(pattern, [&] {
    return required(op, "the op")
        ->value.pattern(required(name, "the name"), required(bindings, "the bindings")->names);
  });
}
