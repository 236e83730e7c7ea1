#include "cpu/sweep.hpp"

#include "compiler/lower/lower.hpp"
#include "cpu/interpreter/partition.hpp"
#include "cpu/translate/translate.hpp"

namespace spartile::cpu {

using namespace dsl;

Sweep::Sweep(Instance& instance, const Statement& statement, const Loops& loops,
             std::vector<Relation>& relations)
    : staging(statement.target), form_(*statement.as<Statement::Sweep>()) {
  if (statement.indices.size() > 1)
    staging = compiler::add_intermediate(instance.op, "swept", statement.indices, statement.value);
  const Statement row{staging, statement.indices, statement.value};
  routines.push_back(translate(instance, row, false, loops, relations));
  if (staging == statement.target) return;
  routines.push_back(translate(instance,
                               {statement.target, statement.indices, compiler::target_of(row)},
                               false, loops, relations));
}

void Sweep::run(const Instance& given, const RunContext& context) {
  if (const std::shared_ptr<const Csr>& pattern = given.patterns.at(form_.line.pattern);
      source_.lock() != pattern) {
    levels_ = sweep_levels(form_.line.by_column ? transpose(*pattern).pattern : *pattern,
                           form_.is_down, /*in_place=*/true);
    source_ = pattern;
  }
  run_levels(routines, levels_, context);
}

}  // namespace spartile::cpu
