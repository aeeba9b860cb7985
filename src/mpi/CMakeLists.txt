# libtailrace_mpi.so: the ops behind tailrace/cluster.h.

pkg_check_modules(Mpi QUIET IMPORTED_TARGET ompi-c)
if(NOT Mpi_FOUND)
  message(STATUS "Without Open MPI: no training on a cluster")
  return()
endif()

tailrace_module(mpi collectives.cc)
target_link_libraries(tailrace_mpi PRIVATE PkgConfig::Mpi)
target_compile_definitions(tailrace_mpi PRIVATE OMPI_SKIP_MPICXX)
target_compile_options(tailrace_mpi PRIVATE ${TAILRACE_VECTORIZED})
