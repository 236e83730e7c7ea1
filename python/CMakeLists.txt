# The Python package. A checkout's build leaves it in build/python, and pip's makes a wheel of it.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${SPARTILE_VENV}/bin/python)
  find_file(SPARTILE_NANOBIND nanobind/cmake/nanobind-config.cmake ${SPARTILE_SITE_PACKAGES})
  if(NOT SPARTILE_NANOBIND)
    message(STATUS "No nanobind, so no Python package: scripts/setup.sh test installs it")
    return()
  endif()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED HINTS ${SPARTILE_SITE_PACKAGES}/nanobind/cmake)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(spartile_python NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN spartile ${sources})
target_include_directories(spartile_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(spartile_python PRIVATE spartile spartile_fmt)
target_compile_options(nanobind-static PRIVATE -w)

set(package ${CMAKE_CURRENT_BINARY_DIR}/spartile)
set_target_properties(spartile_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} spartile/*.py)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
       SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

if(SKBUILD)
  # A wheel holds no symbolic link, so the library's file has its soname. It finds NVIDIA's wheels
  # for NVRTC 13 and 12 beside the package.
  set_target_properties(spartile PROPERTIES
    VERSION ${PROJECT_VERSION_MAJOR}
    INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib;$ORIGIN/../../nvidia/cuda_nvrtc/lib")
  set_target_properties(spartile_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS spartile_python LIBRARY DESTINATION spartile)
  install(TARGETS spartile spartile_sim spartile_cli
          LIBRARY DESTINATION spartile/lib NAMELINK_SKIP
          RUNTIME DESTINATION spartile/bin)
endif()
