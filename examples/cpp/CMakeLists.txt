# Part of Tailrace's own build. It also builds alone, against an installed Tailrace:
#     cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(tailrace_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(tailrace REQUIRED)
endif()

foreach(example run_model train_cluster train_fashion)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE tailrace::tailrace $<TARGET_NAME_IF_EXISTS:tailrace_wrappers>)
endforeach()
