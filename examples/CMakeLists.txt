# Part of Spartile's build, and also a project of its own for an installed Spartile.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET spartile::spartile)
  project(spartile_examples LANGUAGES C CXX)
  find_package(spartile 0.1 REQUIRED)
endif()

add_executable(gcn_layer gcn_layer.cpp)
target_link_libraries(gcn_layer PRIVATE spartile::spartile)

add_executable(solver solver.cpp)
target_link_libraries(solver PRIVATE spartile::spartile)

add_executable(multigrid multigrid/main.cpp)
target_link_libraries(multigrid PRIVATE spartile::spartile ${CMAKE_DL_LIBS})
target_compile_definitions(multigrid PRIVATE
  MULTIGRID_SPEC="${CMAKE_CURRENT_SOURCE_DIR}/multigrid/multigrid.spt")

add_executable(unet unet.cpp)
target_link_libraries(unet PRIVATE spartile::spartile)

add_executable(poisson poisson.cpp)
target_link_libraries(poisson PRIVATE spartile::spartile)

add_executable(blur blur.cpp)
target_link_libraries(blur PRIVATE spartile::spartile)

add_executable(c_api c_api.c)
target_link_libraries(c_api PRIVATE spartile::spartile)

add_subdirectory(deploy)
