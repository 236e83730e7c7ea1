#pragma once

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/utility.hpp"
#include "dsl/loops.hpp"
#include "reference/array.hpp"
#include "reference/voxels.hpp"

namespace spartile::reference {

/// Holds the value of every index, and moves them through each kind of domain.
class Cursor {
 public:
  Cursor(const dsl::Instance& instance, std::vector<Array>& arrays,
         std::span<const TensorView> parameters)
      : instance_(instance),
        op_(instance.op),
        arrays_(arrays),
        position_(op_.indices.size()),
        entry_(op_.indices.size()),
        second_(op_.indices.size()) {
    for (const dsl::Index& index : op_.indices) {
      ranges_.push_back(index.range.evaluate(instance.extents));
    }
    for (int number = 0; number < std::ssize(op_.windows); ++number) {
      windows_.push_back(instance.window(number));
    }
    for (const auto& cloud : instance.clouds) {
      clouds_.emplace(cloud.first, voxels_in(parameters[cloud.first]));
    }
  }

 protected:
  template <class Visit>
  void for_each(const dsl::Domain& domain, const Visit& visit) {
    std::int64_t& position = position_[domain.index];
    std::visit(
        Overloaded{
            [&](const dsl::Domain::Dense&) {
              for (position = 0; position < ranges_[domain.index]; ++position) visit();
            },
            [&](const dsl::Domain::Sparse& line) { for_each_entry(domain.index, line, visit); },
            [&](const dsl::Domain::Intersection& both) {
              for_each_pair(domain.index, both, visit);
            },
            [&](const dsl::Domain::Window& window) {
              for_each_neighbour(domain.index, window, visit);
            },
            [&](const dsl::Domain::Cell& cell) {
              Voxel voxel{};
              std::ranges::transform(cell.place, voxel.end() - std::ssize(cell.place),
                                     [&](dsl::IndexId index) { return position_[index]; });
              position = clouds_.at(cell.cloud).find(voxel);
              if (position >= 0) visit();
            },
            [&](const dsl::Domain::InverseCell& cell) {
              if (enter_cell(cell)) visit();
            },
            [&](const dsl::Domain::Range&) {
              const auto [first, end] = bounds_[domain.index];
              for (position = std::max<std::int64_t>(first, 0);
                   position < std::min(end, ranges_[domain.index]); ++position)
                visit();
            },
            [&](const dsl::Domain::Inverse& inverse) { for_each_place(inverse, visit); },
            [](const dsl::Domain::Share&) {
              fail(Error::Kind::internal, "the reference takes no lowered op");
            }},
        domain.form);
  }

  // Of an entry's two ends, the one bound later is the one that walks the pattern.
  std::int64_t entry_at(dsl::TensorId tensor, std::span<const dsl::IndexId> indices) const {
    const dsl::IndexId walker = std::max(indices[0], indices[1]);
    const auto& second = second_[walker];
    return second && visits(op_, second->first, {tensor, {indices[0], indices[1]}})
               ? second->second
               : entry_[walker];
  }

  const dsl::Instance& instance_;
  const dsl::Op& op_;
  std::vector<Array>& arrays_;
  std::vector<std::int64_t> ranges_;
  std::vector<std::int64_t> position_;
  std::vector<std::int64_t> entry_;  // For an index that walks a pattern, its entry.
  std::vector<std::optional<std::pair<dsl::Domain, std::int64_t>>>
      second_;  // The same in an intersection's second line.
  std::map<dsl::IndexId, std::array<std::int64_t, 2>> bounds_;  // Of each range.
  std::map<dsl::TensorId, std::multimap<double, std::int64_t>>
      places_;  // By key, for each inverse.

 private:
  template <class Visit>
  void for_each_entry(dsl::IndexId index, const dsl::Domain::Sparse& domain, const Visit& visit) {
    const Csr& stored = *instance_.patterns.at(domain.pattern);
    const Transposed* flipped = nullptr;
    if (domain.by_column) {
      if (!transposed_.contains(domain.pattern)) transposed_[domain.pattern] = transpose(stored);
      flipped = &transposed_[domain.pattern];
    }
    const Csr& pattern = flipped ? flipped->pattern : stored;
    const std::int64_t line = position_[domain.anchor];
    for (std::int32_t at = pattern.offsets[line]; at < pattern.offsets[line + 1]; ++at) {
      position_[index] = pattern.columns[at];
      entry_[index] = flipped ? flipped->entries[at] : at;
      visit();
    }
  }

  template <class Visit>
  void for_each_pair(dsl::IndexId index, const dsl::Domain::Intersection& both,
                     const Visit& visit) {
    std::vector<std::pair<std::int64_t, std::int64_t>> others;
    for_each_entry(index, both.second,
                   [&] { others.emplace_back(position_[index], entry_[index]); });
    std::ranges::sort(others);
    for_each_entry(index, both.first, [&] {
      for (const auto& other : std::ranges::equal_range(others, position_[index], {},
                                                        &decltype(others)::value_type::first)) {
        second_[index] = {dsl::Domain{index, both.second}, other.second};
        visit();
      }
    });
    second_[index].reset();
  }

  template <class Visit>
  void for_each_place(const dsl::Domain::Inverse& domain, const Visit& visit) {
    const Array& keys = arrays_[domain.keys];
    const auto [places, is_new] = places_.try_emplace(domain.keys);
    for (std::int64_t at = 0; is_new && at < keys.size(); ++at)
      places->second.emplace(keys.get(at).real(), at);
    const bool on_pattern = domain.pattern != dsl::no_id;
    auto [place, end] = places->second.equal_range(static_cast<double>(position_[domain.anchor]));
    for (; place != end; ++place) {
      for (std::size_t axis = 0; axis < keys.shape().size(); ++axis)
        position_[domain.place[axis + on_pattern]] =
            place->second / keys.strides()[axis] % keys.shape()[axis];
      if (on_pattern) {
        const Csr& pattern = *instance_.patterns.at(domain.pattern);
        const std::int64_t entry = entry_[std::max(domain.place[0], domain.place[1])] =
            position_[domain.place[1]];
        position_[domain.place[0]] =
            std::ranges::upper_bound(pattern.offsets, entry) - pattern.offsets.begin() - 1;
        position_[domain.place[1]] = pattern.columns[entry];
      }
      visit();
    }
  }

  // Puts the domain's indices at its voxel's cell, and says whether that is within their ranges.
  bool enter_cell(const dsl::Domain::InverseCell& domain) {
    const Voxel& voxel = clouds_.at(domain.cloud).at(position_[domain.anchor]);
    auto coordinate = voxel.end() - std::ssize(domain.place);
    bool is_inside = coordinate == voxel.begin() || voxel.front() == 0;
    for (const dsl::IndexId index : domain.place) {
      position_[index] = *coordinate++;
      is_inside &= position_[index] >= 0 && position_[index] < ranges_[index];
    }
    return is_inside;
  }

  template <class Visit>
  void for_each_neighbour(dsl::IndexId index, const dsl::Domain::Window& domain,
                          const Visit& visit) {
    const Window& window = windows_[domain.window];
    const dsl::WindowShape& shape = op_.windows[domain.window];
    std::vector<std::int32_t>& map = maps_[{domain.window, domain.is_inverse}];
    if (map.empty()) {
      map = clouds_.at(domain.is_inverse ? shape.inputs : shape.outputs)
                .neighbours(clouds_.at(domain.cloud), window, domain.is_inverse);
    }
    for (int tap = 0; tap < window.taps(); ++tap) {
      if (domain.tap_is_given && tap != position_[domain.tap]) continue;
      if (domain.tap != dsl::no_id) position_[domain.tap] = tap;
      position_[index] = map[position_[domain.anchor] * window.taps() + tap];
      if (position_[index] >= 0) visit();
    }
  }

  std::map<dsl::TensorId, Transposed> transposed_;
  std::map<dsl::TensorId, VoxelSet> clouds_;
  std::vector<Window> windows_;
  std::map<std::pair<int, bool>, std::vector<std::int32_t>> maps_;
};

}  // namespace spartile::reference
