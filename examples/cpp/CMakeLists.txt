# Builds against an installed Tailrace: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(tailrace_examples LANGUAGES CXX)

find_package(tailrace REQUIRED)

foreach(example run_model build_graph train_fashion)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE tailrace::tailrace)
endforeach()
