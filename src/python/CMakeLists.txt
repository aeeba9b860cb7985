# tailrace._native, the part of the Python package that is a translation onto libtailrace.

if(TAILRACE_PYTHON)
  set(Python_EXECUTABLE ${TAILRACE_PYTHON})
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(tailrace_python NB_DOMAIN tailrace NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(tailrace_python PRIVATE tailrace tailrace_internal tailrace_messages
                      Python::NumPy)
target_precompile_headers(tailrace_python PRIVATE <python/binding.h>)
set_source_files_properties(module.cc PROPERTIES COMPILE_DEFINITIONS
                            TAILRACE_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

# With PYTHONPATH set to this folder's parent, the package runs from the checkout.
set(package ${PROJECT_BINARY_DIR}/python/tailrace)
set_target_properties(tailrace_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN/lib
                      LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/tailrace/*)
list(FILTER entries EXCLUDE REGEX __pycache__)
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
file(MAKE_DIRECTORY ${package}/lib)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib/libtensorflow.so.2 ${package}/lib/libtailrace_c.so SYMBOLIC)

# A wheel has the engine and the command inside the package, and the C API, which plugins
# call, under a name that is not TensorFlow's.
if(SKBUILD)
  set_property(TARGET tailrace tensorflow PROPERTY VERSION)
  set_property(TARGET tensorflow PROPERTY SOVERSION)
  set_property(TARGET tensorflow PROPERTY OUTPUT_NAME tailrace_c)
  install(TARGETS tailrace_python DESTINATION tailrace COMPONENT wheel)
  install(TARGETS tailrace_cli DESTINATION tailrace/bin COMPONENT wheel)
  install(TARGETS tailrace tensorflow LIBRARY DESTINATION tailrace/lib COMPONENT wheel NAMELINK_SKIP)
endif()
