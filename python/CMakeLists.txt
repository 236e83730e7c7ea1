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
# From Python 3.12, one module serves every later version. CMake names this target only from 3.26.
add_library(Python::SABIModule INTERFACE IMPORTED)
target_link_libraries(Python::SABIModule INTERFACE Python::Module)
find_package(nanobind CONFIG REQUIRED HINTS ${SPARTILE_SITE_PACKAGES}/nanobind/cmake)

nanobind_add_module(spartile_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN spartile)
spartile_sources(spartile_python native/*.cpp)
target_include_directories(spartile_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(spartile_python PRIVATE spartile spartile_base)
if(Python_VERSION VERSION_LESS 3.12)
  target_compile_options(nanobind-static PRIVATE -w)
else()
  target_compile_options(nanobind-static-abi3 PRIVATE -w)
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/spartile)
set_target_properties(spartile_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
file(MAKE_DIRECTORY ${package}/geometric ${package}/nn)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} spartile/*.py)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
       SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

# The GPU kit needs the module for the stable ABI, also where this Python is too old to build it.
set(kit_python ${PROJECT_SOURCE_DIR}/.deps/kit/bin/python)
if(Python_VERSION VERSION_LESS 3.12 AND NOT SKBUILD AND EXISTS ${kit_python})
  execute_process(COMMAND ${kit_python} -c "import sysconfig; print(sysconfig.get_path('include'))"
                  OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_library(spartile_python_abi3 MODULE ${NB_DIR}/src/nb_combined.cpp)
  spartile_sources(spartile_python_abi3 native/*.cpp)
  set_source_files_properties(${NB_DIR}/src/nb_combined.cpp PROPERTIES COMPILE_OPTIONS -w)
  target_include_directories(spartile_python_abi3 PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(spartile_python_abi3 SYSTEM PRIVATE
    ${headers} ${NB_DIR}/include ${NB_DIR}/ext/robin_map/include)
  target_compile_definitions(spartile_python_abi3 PRIVATE
    Py_LIMITED_API=0x030C0000 NB_DOMAIN=spartile NB_COMPACT_ASSERTIONS)
  target_compile_options(spartile_python_abi3 PRIVATE -fno-strict-aliasing)
  target_link_libraries(spartile_python_abi3 PRIVATE spartile spartile_base)
  set_target_properties(spartile_python_abi3 PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
    EXPORT_COMPILE_COMMANDS OFF)
endif()

if(SKBUILD)
  # A wheel holds no symbolic link, so the library's file has its soname. It finds NVIDIA's wheels
  # for CUDA 13 and 12 beside the package.
  set(wheels cu13 cuda_nvrtc cusparse cufft)
  list(TRANSFORM wheels REPLACE ".+" "$ORIGIN/../../nvidia/\\0/lib")
  set_target_properties(spartile PROPERTIES
    VERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH "${wheels}")
  set_target_properties(spartile_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS spartile_python LIBRARY DESTINATION spartile)
  install(TARGETS spartile spartile_sim spartile_cli
          LIBRARY DESTINATION spartile/lib NAMELINK_SKIP
          RUNTIME DESTINATION spartile/bin)
endif()
