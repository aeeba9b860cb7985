cmake_minimum_required(VERSION 3.22)
project(tailrace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Runs TensorFlow graphs without TensorFlow")

option(TAILRACE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TAILRACE_WERROR "Treat warnings as errors" OFF)
option(TAILRACE_FUZZ "Build the libFuzzer targets, with Clang" OFF)
set(TAILRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(TAILRACE_CUDA "" CACHE STRING "The prefixes of CUDA 13 and cuDNN 9, to build the GPU's module")
set(TAILRACE_PYTHON "" CACHE FILEPATH "A Python with nanobind and NumPy, to build the package for")

# Clients of the C library look in PREFIX/lib on every distribution.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)

if(TAILRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/c)
  add_subdirectory(examples/cpp)
  add_subdirectory(examples/plugin)
endif()
