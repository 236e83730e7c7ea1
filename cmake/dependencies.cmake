# Everything is found, nothing is downloaded: scripts/setup.sh installs what is missing.

# Python packages that set-up installed, NVIDIA's wheels among them where there is no toolkit.
set(SPARTILE_VENV ${PROJECT_SOURCE_DIR}/.deps/venv)
file(GLOB SPARTILE_SITE_PACKAGES ${SPARTILE_VENV}/lib/python3*/site-packages)

# NVIDIA's headers give the types; the libraries themselves are opened at run time.
set(SPARTILE_CUDA_ROOTS
  $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda ${SPARTILE_SITE_PACKAGES}/nvidia/cu13)
find_path(SPARTILE_CUDA_INCLUDE_DIR nvrtc.h HINTS ${SPARTILE_CUDA_ROOTS} PATH_SUFFIXES include REQUIRED)
find_library(SPARTILE_NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12
             HINTS ${SPARTILE_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib REQUIRED)
add_library(spartile_cuda_headers INTERFACE)
target_include_directories(spartile_cuda_headers SYSTEM INTERFACE ${SPARTILE_CUDA_INCLUDE_DIR})

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# For .npz files. Static, so that the library needs none where it runs.
find_library(SPARTILE_MINIZIP_LIBRARY libminizip.a REQUIRED)
find_package(CLI11 REQUIRED)
# LLVM 14's own JSON header does not compile as C++20 with Clang, and so neither with clang-tidy.
find_package(nlohmann_json REQUIRED)

# PNG files, and a font for them.
find_path(SPARTILE_STB_INCLUDE_DIR stb/stb_image_write.h REQUIRED)
add_library(spartile_stb INTERFACE)
target_include_directories(spartile_stb SYSTEM INTERFACE ${SPARTILE_STB_INCLUDE_DIR})

# The cpu device's transforms. Only the header is used.

find_package(fmt REQUIRED)
add_library(spartile_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
target_include_directories(spartile_fmt SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
# GCC 13 imagines an overflow in fmt 9's floating-point printing.
target_compile_options(spartile_fmt PRIVATE -w)

# spdlog's own header-only target would link the shared fmt.
find_package(spdlog REQUIRED)
add_library(spartile_spdlog INTERFACE)
target_include_directories(spartile_spdlog SYSTEM INTERFACE
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(spartile_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)

find_package(LLVM REQUIRED CONFIG)
if(LLVM_VERSION_MAJOR LESS 14)
  message(FATAL_ERROR "Spartile needs LLVM 14 or later, and found ${LLVM_PACKAGE_VERSION}")
endif()
add_library(spartile_llvm INTERFACE)
target_include_directories(spartile_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(spartile_llvm INTERFACE LLVMSupport)
target_link_options(spartile_llvm INTERFACE -Wl,--gc-sections)
