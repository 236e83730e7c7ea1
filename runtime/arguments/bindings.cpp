#include "runtime/arguments/bindings.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/utility.hpp"
#include "dsl/instantiate.hpp"
#include "dsl/ranges.hpp"
#include "runtime/api/internals.hpp"
#include "runtime/voxels/voxels.hpp"

namespace spartile::runtime {
namespace {

using dsl::Tensor;

bool is_same(const Cloud& first, const Cloud& second) {
  if (!first.parent || !second.parent) return &first == &second;
  return first.key() == second.key() && is_same(*first.parent, *second.parent);
}

class Binder {
 public:
  explicit Binder(const dsl::Op& op) : op_(op) {}

  void bind(const std::string& name, const Binding& binding) {
    const auto tensors = op_.parameters();
    if (contains(op_.extents, name)) return bind_extent(name, binding);
    if (std::ranges::count(op_.types, name, &dsl::TypeParameter::name) > 0) {
      const auto* type = std::get_if<ScalarType>(&binding.value);
      if (type == nullptr) reject("{} is a type parameter, so it takes a type such as f32", name);
      types_[name] = *type;
      return;
    }
    if (const auto found = std::ranges::find(tensors, name, &Tensor::name);
        found != tensors.end()) {
      return bind_tensor(static_cast<dsl::TensorId>(found - tensors.begin()), binding);
    }
    std::vector<std::string> known = op_.extents;
    for (const dsl::TypeParameter& type : op_.types) known.push_back(type.name);
    for (const Tensor& tensor : tensors) known.push_back(tensor.name);
    reject("'{}' has nothing named '{}' ({}){}", op_.name, name, join(known),
           did_you_mean(name, known));
  }

  dsl::Instance finish() {
    instance_.op = op_;
    for (dsl::TensorId id = 0; id < std::ssize(op_.tensors); ++id) {
      const Tensor& tensor = op_.tensors[id];
      if (tensor.form == Tensor::Form::sparse && !tensor.band && !instance_.patterns.contains(id)) {
        tensor.factors.empty() || single_uses_.contains(id) ? resolve_single_use(id)
                                                            : derive_product(id);
      }
      if (tensor.form == Tensor::Form::voxels) resolve_cloud(id);
    }
    infer_extents();
    for (const dsl::TypeParameter& type : op_.types) {
      if (!types_.contains(type.name) && !type.fallback) {
        reject("the type {0} is not known; bind it, as in {0}=f32", type.name);
      }
      if (type.fallback) types_.emplace(type.name, *type.fallback);
    }
    instance_.op = dsl::instantiate(op_, types_);
    for (dsl::TensorId id = 0; id < std::ssize(op_.tensors); ++id) {
      if (op_.tensors[id].band)
        instance_.patterns[id] = std::make_shared<const Csr>(dsl::list_band(instance_, id));
    }
    check_shapes();
    return std::move(instance_);
  }

 private:
  void bind_extent(const std::string& name, const Binding& binding) {
    const auto* fixed = std::get_if<std::int64_t>(&binding.value);
    const auto* varying = std::get_if<UpTo>(&binding.value);
    if (fixed == nullptr && varying == nullptr) {
      reject("{} is an extent, so it takes a whole number", name);
    }
    instance_.extents[name] = fixed ? *fixed : varying->most;
    origins_[name] = "as bound";
    if (varying) instance_.varying.insert(name);
  }

  void bind_tensor(dsl::TensorId id, const Binding& binding) {
    const Tensor& tensor = op_.tensors[id];
    if (tensor.form == Tensor::Form::sparse) {
      if (const auto* most = std::get_if<SingleUse>(&binding.value)) {
        single_uses_[id] = *most;
        return;
      }
      const auto* pattern = std::get_if<Pattern>(&binding.value);
      if (pattern == nullptr) {
        reject("'{}' is sparse, so it is planned with a pattern", tensor.name);
      }
      instance_.patterns[id] = Internals::of(*pattern);
      shapes_[id] = {pattern->rows(), pattern->columns()};
      return;
    }
    if (tensor.form == Tensor::Form::voxels) {
      const auto* voxels = std::get_if<Voxels>(&binding.value);
      if (voxels == nullptr) {
        reject("'{}' is planned with what Runtime::voxels returns", tensor.name);
      }
      instance_.clouds[id] = Internals::of(*voxels).storage->cloud;
      return;
    }
    const auto* view = std::get_if<TensorView>(&binding.value);
    const auto* shape = view ? &view->shape : std::get_if<Shape>(&binding.value);
    if (shape == nullptr) {
      reject("'{}' is planned with a shape or a view; its value is passed to each run",
             tensor.name);
    }
    if (std::ssize(*shape) != tensor.stored_rank()) {
      reject("'{}' has the shape {}, but needs {} axes", tensor.name, shape_text(*shape),
             tensor.stored_rank());
    }
    shapes_[id] = *shape;
    // A view also binds its type parameter, unless that is bound by name, before or after.
    if (view == nullptr || tensor.type_parameter.empty()) return;
    types_.emplace(tensor.type_parameter, view->type);
    if (tensor.role != Tensor::Role::input) return;
    const auto& [other, type] =
        view_types_.try_emplace(tensor.type_parameter, tensor.name, view->type).first->second;
    if (type == view->type) return;
    reject("'{}' is {} and '{}' is {}, but both have the type {}; convert one of them", other,
           name_of(type), tensor.name, name_of(view->type), tensor.type_parameter);
  }

  std::vector<dsl::Extent> bound_axes(dsl::TensorId id) const {
    return op_.tensors[id].form == Tensor::Form::sparse ? op_.tensors[id].shape
                                                        : instance_.stored_shape(id);
  }

  void derive_product(dsl::TensorId id) {
    const Tensor& tensor = op_.tensors[id];
    std::vector<Pattern> sides;
    for (const auto& [factor, is_transposed] : tensor.factors) {
      if (!instance_.patterns.contains(factor))
        reject("'{}' is derived from a planned pattern, and '{}' is single-use; bind '{}' too",
               tensor.name, op_.tensors[factor].name, tensor.name);
      const Pattern side = Internals::make_pattern(instance_.patterns.at(factor));
      sides.push_back(is_transposed ? side.transposed() : side);
    }
    bind_tensor(id, product(sides[0], sides[1]));
  }

  void resolve_single_use(dsl::TensorId id) {
    const Tensor& tensor = op_.tensors[id];
    const auto found = single_uses_.find(id);
    if (found == single_uses_.end()) {
      reject("'{}' needs a sparse matrix for '{}'", op_.name, tensor.name);
    }
    instance_.single_use.insert(id);
    const SingleUse& most = found->second;
    for (const auto& [extent, value] : {std::pair(tensor.shape[0], most.rows),
                                        {tensor.shape[1], most.columns},
                                        {instance_.entry_count(id), most.entries}}) {
      if (value < 0 || value > dsl::largest_extent) {
        reject("a pattern has from 0 to {} rows, columns and entries, not {}", dsl::largest_extent,
               value);
      }
      const std::string& name = extent.name();
      if (name.empty() || origins_.contains(name) || is_fixed_by_a_pattern(name)) continue;
      instance_.extents[name] = std::max(instance_.extents[name], value);
      instance_.varying.insert(name);
    }
  }

  bool is_fixed_by_a_pattern(const std::string& extent) const {
    std::vector<std::string> names;
    for (const auto& pattern : instance_.patterns) {
      for (const dsl::Extent& axis : op_.tensors[pattern.first].shape) axis.collect_names(names);
    }
    return contains(names, extent);
  }

  // Derives strided voxels that are not bound, and checks those that are.
  void resolve_cloud(dsl::TensorId id) {
    const Tensor& tensor = op_.tensors[id];
    const std::string& count = tensor.shape[0].name();
    instance_.varying.insert(count);
    std::shared_ptr<const Cloud>& cloud = instance_.clouds[id];
    if (tensor.window == dsl::no_id) {
      if (!cloud) reject("'{}' needs voxels for '{}'", op_.name, tensor.name);
      return;
    }
    const dsl::TensorId parent = op_.windows[tensor.window].inputs;
    const Window window = bound_window(tensor.window);
    const auto given = instance_.extents.find(count);
    if (!cloud) {
      cloud = strided_cloud(
          instance_.clouds.at(parent), window,
          given == instance_.extents.end() ? std::nullopt : std::optional(given->second));
    } else if (!cloud->parent || !is_same(*cloud->parent, *instance_.clouds.at(parent)) ||
               cloud->window != window) {
      reject("'{}' must be what a window of {} makes of '{}'", tensor.name, describe(window),
             op_.tensors[parent].name);
    }
  }

  Window bound_window(int number) const {
    const dsl::WindowShape& shape = op_.windows[number];
    std::vector<std::string> names;
    for (const auto* axes : {&shape.size, &shape.stride, &shape.padding, &shape.dilation}) {
      for (const dsl::Extent& extent : *axes) extent.collect_names(names);
    }
    for (const std::string& name : names) {
      if (instance_.extents.contains(name)) continue;
      reject("the extent {0} shapes a window; bind it, as in {0}=3", name);
    }
    return instance_.window(number);
  }

  void infer_extents() {
    for (const auto& [id, shape] : shapes_) {
      const std::vector<dsl::Extent> axes = bound_axes(id);
      for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        const std::string& name = axes[axis].name();
        if (!name.empty() && instance_.extents.emplace(name, shape[axis]).second) {
          origins_[name] = fmt::format("from '{}'", op_.tensors[id].name);
        }
      }
    }
    for (const auto& [id, cloud] : instance_.clouds) {
      instance_.extents.emplace(op_.tensors[id].shape[0].name(), cloud->capacity);
    }
    for (int window = 0; window < std::ssize(op_.windows); ++window) bound_window(window);
    for (const std::string& name : op_.extents) {
      if (!instance_.extents.contains(name)) {
        reject("the extent {0} is not known; bind it, as in {0}=128, or a tensor that has it",
               name);
      }
      dsl::Extent(name).evaluate(instance_.extents);
    }
  }

  void check_shapes() const {
    for (const auto& [id, shape] : shapes_) {
      const Tensor& tensor = op_.tensors[id];
      const std::vector<dsl::Extent> axes = bound_axes(id);
      for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        const std::int64_t wanted = axes[axis].evaluate(instance_.extents);
        const bool varies = instance_.varies(axes[axis]);
        if (varies && tensor.form == Tensor::Form::sparse) {
          reject("{} cannot {}, since the pattern of '{}' fixes it", axes[axis].text(),
                 op_.cloud_of(axes[axis]) == dsl::no_id ? "vary" : "count voxels", tensor.name);
        }
        if (varies ? shape[axis] <= wanted : shape[axis] == wanted) continue;
        const auto origin = origins_.find(axes[axis].name());
        reject("'{}' has the shape {}, but its axis {} must be {}{}", tensor.name,
               shape_text(shape), axis, wanted,
               origin != origins_.end() ? fmt::format(" ({}, {})", origin->first, origin->second)
               : tensor.on_pattern() && axis == 0 ? " (one for each stored entry)"
                                                  : "");
      }
    }
    for (dsl::TensorId id = 0; id < std::ssize(op_.tensors); ++id) instance_.element_count(id);
  }

  const dsl::Op& op_;
  dsl::Instance instance_;
  dsl::TypeValues types_;
  std::map<std::string, std::pair<std::string, ScalarType>> view_types_;  // Input and type.
  std::map<dsl::TensorId, Shape> shapes_;
  std::map<dsl::TensorId, SingleUse> single_uses_;
  std::map<std::string, std::string> origins_;  // Where each extent's value came from.
};

}  // namespace

dsl::Instance bind_op(const dsl::Op& op, const Bindings& bindings) {
  Binder binder(op);
  for (const auto& [name, binding] : bindings) binder.bind(name, binding);
  return binder.finish();
}

dsl::TypeValues types_of(const dsl::Op& op) {
  dsl::TypeValues types;
  for (const Tensor& tensor : op.parameters()) {
    if (!tensor.type_parameter.empty()) types[tensor.type_parameter] = tensor.declared_type;
  }
  return types;
}

std::set<dsl::TensorId> column_major_tensors(const dsl::Op& op, const Bindings& bindings) {
  std::set<dsl::TensorId> found;
  for (dsl::TensorId id = 0; id < std::ssize(op.parameters()); ++id) {
    const auto binding = bindings.find(op.tensors[id].name);
    if (binding == bindings.end() || op.tensors[id].form != Tensor::Form::dense) continue;
    const auto* view = std::get_if<TensorView>(&binding->second.value);
    if (view && view->shape.size() == 2 && view->shape[1] > 1 && view->strides[0] == 1 &&
        view->strides[1] != 1) {
      found.insert(id);
    }
  }
  return found;
}

std::set<dsl::TensorId> inputs_named(const dsl::Op& op, const std::vector<std::string>& names) {
  std::set<dsl::TensorId> inputs;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(op.tensors, name, &Tensor::name);
    if (found == op.tensors.end() || found->role != Tensor::Role::input) {
      reject("'{}' has no input '{}' to bind once", op.name, name);
    }
    inputs.insert(static_cast<dsl::TensorId>(found - op.tensors.begin()));
  }
  return inputs;
}

}  // namespace spartile::runtime
