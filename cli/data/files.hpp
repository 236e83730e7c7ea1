#pragma once

#include <string>
#include <utility>
#include <vector>

namespace spartile::data {

/// A file's bytes, decompressed if it is gzipped.
std::string read_file(const std::string& path);

/// Refuses a path whose folder is missing, before the work that would fill the file.
void require_folder_of(const std::string& path);

/// Writes each (path, bytes) beside its place, and only then renames them all, so that a failure
/// leaves the old files as they were.
void write_files(const std::vector<std::pair<std::string, std::string>>& files);

}  // namespace spartile::data
