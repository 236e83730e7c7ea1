// The arrays that are planned on the device, for every frame: hash tables and maps.
// Each function adds its structure to the program once, after those that it is made from.
#pragma once

#include "compiler/problem.hpp"
#include "compiler/program.hpp"
#include "templates/conv/format.cuh"

namespace spartile::compiler {

/// A cloud's structure starts with these buffers. One that is made from points ends with each
/// point's row.
enum CloudBuffer { cloud_header, cloud_voxels, cloud_table };

/// `owner` is an input that has the same root. Returns the structure's number.
int cloud_structure(Program& program, const Problem& problem, dsl::TensorId owner,
                    const Cloud& cloud);

/// A program with no steps, and only the structure of this cloud and of those that it is made from.
Program cloud_program(const Cloud& cloud, const Target& target);

/// A window's neighbours.
struct Map {
  dsl::TensorId from;  ///< The voxels that have a row of it each.
  Window window;
  bool is_flipped;
  int structure;

  argument::Shared rows() const { return {structure, 0}; }
};

Map map_structure(Program& program, const Problem& problem, const dsl::Domain::Window& window);

/// What the map holds for the present frame, if the problem says and there is one.
const MapSample* measure_map(Program& program, const Problem& problem, const Map& map);

}  // namespace spartile::compiler
