#!/usr/bin/env bash
# Takes the project by FetchContent from a git URL: fetched.sh SOURCE_FOLDER [BUILD_FOLDER]
# With a finished build, its objects stand in for compiling Spartile a second time.
set -euxo pipefail
source=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

commit=$("$source/tests/package/snapshot.sh" "$source" spartile.git)

mkdir host
cp -r "$source/examples" host
cat >host/CMakeLists.txt <<EOF
cmake_minimum_required(VERSION 3.25)
project(host C CXX)
include(FetchContent)
FetchContent_Declare(spartile GIT_REPOSITORY file://$work/spartile.git GIT_TAG $commit)
FetchContent_MakeAvailable(spartile)
if(CMAKE_CXX_STANDARD OR CMAKE_RUNTIME_OUTPUT_DIRECTORY OR CPACK_GENERATOR OR TARGET kernels_test)
  message(FATAL_ERROR "Spartile changed the host's build")
endif()
add_subdirectory(examples)
EOF

options=()
if (($# > 1)); then
  export FINISHED_BUILD=$2
  options=(-DCMAKE_CXX_COMPILER_LAUNCHER="$source/tests/package/reuse-object.sh")
fi
cmake -S host -B build -G Ninja "${options[@]}" >/dev/null
cmake --build build --target c_api deploy >log || { cat log && false; }
build/examples/c_api | grep -F 'Y = [111 141; 91 121]'
SPARTILE_NVRTC=none build/examples/deploy/deploy | grep 'mean is 500, with 0 kernels compiled'

# The host installs nothing of Spartile's unless it asks.
cmake --install build --prefix prefix
[[ ! -e prefix ]]
