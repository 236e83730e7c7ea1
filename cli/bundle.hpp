#pragma once

#include "spartile/bundle.hpp"

namespace spartile::cli {

void print_bundle(const std::string& path, const Bundle& bundle, bool json);

}  // namespace spartile::cli
