#include "dsl/domain.hpp"

#include "base/utility.hpp"

namespace spartile::dsl {

using Indices = std::vector<IndexId>;

std::vector<Domain> Domain::lines() const {
  if (const auto* both = as<Intersection>()) return {{index, both->first}, {index, both->second}};
  return is_sparse() ? std::vector{*this} : std::vector<Domain>{};
}

Indices Domain::bound() const {
  return std::visit(Overloaded{[&](const Dense&) { return Indices{index}; },
                               [&](const Sparse&) { return Indices{index}; },
                               [&](const Intersection&) { return Indices{index}; },
                               [&](const Window& window) {
                                 const bool binds_tap = window.tap != no_id && !window.tap_is_given;
                                 return binds_tap ? Indices{index, window.tap} : Indices{index};
                               },
                               [&](const Cell&) { return Indices{index}; },
                               [](const InverseCell& cell) { return cell.place; },
                               [&](const Range&) { return Indices{index}; },
                               [](const Inverse& inverse) { return inverse.place; },
                               [&](const Share&) { return Indices{index}; }},
                    form);
}

Indices Domain::inputs() const {
  return std::visit(Overloaded{[](const Dense&) { return Indices{}; },
                               [](const Sparse& sparse) { return Indices{sparse.anchor}; },
                               [](const Intersection& both) {
                                 return Indices{both.first.anchor, both.second.anchor};
                               },
                               [](const Window& window) {
                                 return window.tap_is_given ? Indices{window.anchor, window.tap}
                                                            : Indices{window.anchor};
                               },
                               [](const Cell& cell) { return cell.place; },
                               [](const InverseCell& cell) { return Indices{cell.anchor}; },
                               [](const Range& range) { return range.anchors; },
                               [](const Inverse& inverse) { return Indices{inverse.anchor}; },
                               [](const Share& share) { return Indices{share.anchor}; }},
                    form);
}

IndexId Domain::anchor() const {
  // A new form must either have an anchor or be listed.
  return std::visit(
      Overloaded{[](const Dense&) { return no_id; }, [](const Cell&) { return no_id; },
                 [](const Range&) { return no_id; },
                 [](const Intersection& both) { return both.first.anchor; },
                 [](const auto& anchored) { return anchored.anchor; }},
      form);
}

bool Domain::is_lookup() const {
  return std::visit(
      Overloaded{[](const Dense&) { return false; }, [](const Sparse&) { return false; },
                 [](const Intersection&) { return false; },
                 [](const Window& window) { return window.tap_is_given; },
                 [](const Cell&) { return true; }, [](const InverseCell&) { return true; },
                 [](const Range&) { return false; }, [](const Inverse&) { return false; },
                 [](const Share&) { return false; }},
      form);
}

}  // namespace spartile::dsl
