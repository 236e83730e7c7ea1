#pragma once

#include "base/text.hpp"
#include "compiler/codegen/function_writer.hpp"

namespace spartile::compiler {

/// Writes a struct of members x0, x1, ..., and the function that fills it.
class Loader {
 public:
  Loader(KernelWriter& kernel, const LoopNest& nest, int vector, Resolver custom = nullptr)
      : function(kernel, nest, vector, std::move(custom)), kernel_(kernel) {}

  void add(const std::string& type, const std::string& name, std::string value) {
    members_.push_back(fmt::format(" {} {};", type, name));
    values_.push_back(std::move(value));
  }
  void add(const std::string& type, std::string value) {
    add(type, fmt::format("x{}", members_.size()), std::move(value));
  }
  void add_vector(const dsl::Expr& read) {
    add(function.vector_type(tensor_of(read)), function.vector(read));
  }

  void define(std::string_view head, std::string_view signature) {
    kernel_.define(fmt::format("struct {} {{{} }};", head, join(members_, "")));
    function.add(fmt::format("return {{{}}};", join(values_)));
    function.define(signature);
  }

  FunctionWriter function;

 private:
  KernelWriter& kernel_;
  std::vector<std::string> members_;
  std::vector<std::string> values_;
};

}  // namespace spartile::compiler
