// The forms that concern voxels: strided clouds, windows and cells.
#include "base/utility.hpp"
#include "dsl/check/check.hpp"

namespace spartile::dsl {
namespace {

using Form = syntax::Expr::Form;

TensorId cloud_named(const Scope& scope, const syntax::Expr& name, const Token& function) {
  const auto id = name.form == Form::name ? scope.find_tensor(name.head.text) : std::nullopt;
  if (!id || scope.op.tensors[*id].form != Tensor::Form::voxels) {
    scope.fail(name.head, "'{}' starts with the name of a 'voxels' input", function.text);
  }
  return *id;
}

// One extent for all axes, or a list of three.
void read_axes(Scope& scope, const syntax::Expr* written, WindowShape::Axes& axes) {
  if (written == nullptr) return;
  const bool is_list = written->form == Form::list;
  if (is_list && written->operands.size() != axes.size()) {
    scope.fail(written->head, "a list has a value for each of the three axes");
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis] = scope.extent(is_list ? written->operands[axis] : *written, /*may_declare=*/true);
  }
}

int add_window(Scope& scope, const Arguments& arguments, TensorId inputs, TensorId outputs,
               bool is_transposed = false) {
  WindowShape shape{.inputs = inputs, .outputs = outputs, .is_transposed = is_transposed};
  read_axes(scope, arguments.option("size"), shape.size);
  read_axes(scope, arguments.option("stride"), shape.stride);
  read_axes(scope, arguments.option("padding"), shape.padding);
  read_axes(scope, arguments.option("dilation"), shape.dilation);
  return intern(scope.op.windows, shape);
}

void run_over(Scope& scope, IndexId index, TensorId cloud, const Token& at) {
  const Tensor& voxels = scope.op.tensors[cloud];
  scope.constrain(index, voxels.shape[0], at, fmt::format("'{}'", voxels.name));
}

}  // namespace

void check_strided(Scope& scope, const syntax::Expr& written, TensorId cloud) {
  const bool is_transposed = written.head.text == "transposed";
  const std::string function = is_transposed ? "transposed" : "strided";
  const std::string usage = function + "(P, size = 3, stride = 2, padding = 1, dilation = 1)";
  if (scope.op.tensors[cloud].form != Tensor::Form::voxels || written.form != Form::call ||
      written.head.text != function) {
    scope.fail(written.head,
               "only voxels and patterns have a definition, as in 'Q: voxels[U] = {}'", usage);
  }
  const Arguments arguments(scope, written, 1, {"size", "stride", "padding", "dilation"}, usage);
  const TensorId parent = cloud_named(scope, arguments[0], written.head);
  if (parent == cloud) scope.fail(arguments[0].head, "voxels cannot be made from themselves");
  if (!arguments.option("size") || !arguments.option("stride")) {
    scope.fail(written.head, "'{}' needs a size and a stride, as in {}", function, usage);
  }
  const int window = add_window(scope, arguments, parent, cloud, is_transposed);
  scope.op.tensors[cloud].window = window;
}

Domain window_domain(Scope& scope, std::span<const syntax::Binder> binders) {
  const syntax::Binder& last = binders.back();
  const Token& function = last.domain->head;
  const std::string usage = fmt::format("{}(P, v, size = 3, dilation = 1)", function.text);
  const Arguments arguments(scope, *last.domain, 2, {"size", "dilation"}, usage);
  const TensorId cloud = cloud_named(scope, arguments[0], function);
  Domain::Window domain{.anchor = scope.index(arguments[1]),
                        .window = scope.op.tensors[cloud].window,
                        .is_inverse = function.text != "window"};
  if (arguments.option("size")) {
    domain.window = add_window(scope, arguments, cloud, cloud);
  } else if (domain.window == no_id || arguments.option("dilation")) {
    scope.fail(function, "a window needs a size, as in {}, unless its voxels are 'strided'", usage);
  }
  const WindowShape shape = scope.op.windows[domain.window];
  domain.cloud = domain.is_inverse ? shape.outputs : shape.inputs;

  if (last.tap) {
    if (binders.size() == 2) scope.fail(*last.tap, "the tap is either bound or given, not both");
    domain.tap = scope.index({Form::name, *last.tap});
    domain.tap_is_given = true;
  }
  const IndexId index = scope.open(binders.front().name);
  if (binders.size() == 2) domain.tap = scope.open(last.name);

  run_over(scope, domain.anchor, domain.is_inverse ? shape.inputs : shape.outputs,
           arguments[1].head);
  run_over(scope, index, domain.cloud, binders.front().name);
  if (domain.tap != no_id) {
    const Extent taps('*', Extent('*', shape.size[0], shape.size[1]), shape.size[2]);
    scope.constrain(domain.tap, taps, last.tap.value_or(last.name), "the window");
  }
  return {index, domain};
}

Domain cell_domain(Scope& scope, std::span<const syntax::Binder> binders) {
  const syntax::Binder& binder = binders.back();
  const std::vector<syntax::Expr>& operands = binder.domain->operands;
  if (binders.size() > 1 || binder.tap || (operands.size() != 4 && operands.size() != 5)) {
    scope.fail(binder.domain->head, "write 'v in cell(P, x, y, z)' or 'v in cell(P, b, x, y, z)'");
  }
  Domain::Cell cell{cloud_named(scope, operands[0], binder.domain->head)};
  for (const syntax::Expr& operand : std::span(operands).subspan(1)) {
    cell.place.push_back(scope.index(operand));
  }
  const IndexId index = scope.open(binder.name);
  run_over(scope, index, cell.cloud, binder.name);
  return {index, cell};
}

Domain inverse_cell_domain(Scope& scope, std::span<const syntax::Binder> binders) {
  constexpr std::string_view usage = "'b, x, y, z in inverse_cell(P, v)', with or without 'b'";
  const syntax::Expr& call = *binders.back().domain;
  const Arguments arguments(scope, call, 2, {}, usage);
  const auto has_domain = [](const syntax::Binder& binder) { return binder.domain.has_value(); };
  if ((binders.size() != 3 && binders.size() != 4) || binders.back().tap ||
      std::ranges::count_if(binders, has_domain) > 1) {
    scope.fail(call.head, "write {}", usage);
  }
  Domain::InverseCell cell{cloud_named(scope, arguments[0], call.head), scope.index(arguments[1])};
  run_over(scope, cell.anchor, cell.cloud, arguments[1].head);
  for (const syntax::Binder& binder : binders) {
    const syntax::Binder dense{binder.name, binder.bound};
    cell.place.push_back(check_domain(scope, {&dense, 1}).index);
  }
  return {cell.place.front(), cell};
}

}  // namespace spartile::dsl
