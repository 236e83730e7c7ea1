// The C API for patterns.
#include "runtime/c/handles.hpp"

using namespace spartile;
using namespace spartile::c;

PatternView c::view_of(const spartile_csr* csr) {
  return with_arrays(csr, [](auto... parts) { return PatternView(parts...); });
}

spartile_status spartile_pattern_from_host(const spartile_csr* csr, spartile_pattern** pattern) {
  return create(pattern,
                [&] { return with_arrays(csr, [](auto... parts) { return Pattern(parts...); }); });
}

spartile_status spartile_pattern_from_device(const spartile_runtime* runtime,
                                             const spartile_csr* csr, spartile_stream stream,
                                             spartile_pattern** pattern) {
  return create(pattern, [&] {
    const Runtime& device = required(runtime, "the runtime")->value;
    return with_arrays(csr, [&](auto... parts) { return device.device_pattern(parts..., stream); });
  });
}

spartile_status spartile_pattern_get_csr(const spartile_pattern* pattern, spartile_csr* csr) {
  return guarded([&] {
    const Pattern& held = required(pattern, "the pattern")->value;
    write_struct(csr,
                 {.rows = held.rows(),
                  .columns = held.columns(),
                  .entries = held.entries(),
                  .offsets = held.offsets().data(),
                  .column_indices = held.column_indices().data(),
                  .index_bytes = sizeof(std::int32_t)},
                 "spartile_csr");
  });
}

void spartile_pattern_destroy(spartile_pattern* pattern) { delete pattern; }
