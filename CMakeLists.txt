cmake_minimum_required(VERSION 3.22)
project(tailrace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Runs TensorFlow graphs without TensorFlow")

option(TAILRACE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TAILRACE_WERROR "Treat warnings as errors" OFF)
set(TAILRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)

if(TAILRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
