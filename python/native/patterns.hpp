#pragma once

#include <mutex>

#include "python/native/staging.hpp"

namespace spartile::python {

/// The caller's CSR arrays, which serve a single-use run as they lie, or are copied for planning.
class CsrArrays {
 public:
  CsrArrays(std::int64_t rows, std::int64_t columns, nb::ndarray<nb::ro> offsets,
            nb::ndarray<nb::ro> indices);

  int ordinal() const { return ordinal_of(offsets_); }

  /// Checked and copied once, for all plans. Arrays on a GPU are read after the work on `stream`.
  Pattern planned(const Runtime& runtime, Stream stream);

  PatternView view(Staging& staging) const;

 private:
  template <class Action>
  auto with_spans(const Action& action) const;

  std::int64_t rows_;
  std::int64_t columns_;
  nb::ndarray<nb::ro> offsets_;
  nb::ndarray<nb::ro> indices_;
  std::mutex mutex_;
  std::optional<Pattern> planned_;
};

void define_patterns(nb::module_& module);

}  // namespace spartile::python
