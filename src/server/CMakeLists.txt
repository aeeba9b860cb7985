# libtailrace_server.so: serving, and both ends of a remote Session.

pkg_check_modules(Grpc QUIET IMPORTED_TARGET grpc++ absl_strings openssl)
# Later versions change the interface by which the library is given a connection.
pkg_check_modules(Httplib QUIET IMPORTED_TARGET cpp-httplib<0.18)
if(NOT Grpc_FOUND OR NOT Httplib_FOUND)
  message(STATUS "Without gRPC, or cpp-httplib before 0.18: no serving and no remote Sessions")
  return()
endif()
find_package(nlohmann_json REQUIRED)

set(generated tailrace/master.pb.cc tailrace/serving.pb.cc)
list(TRANSFORM generated REPLACE cc$ h OUTPUT_VARIABLE generated_headers)
file(GLOB schemas proto/tailrace/*.proto)
add_custom_command(
  OUTPUT ${generated} ${generated_headers}
  COMMAND protobuf::protoc --cpp_out=. --experimental_allow_proto3_optional
          -I${CMAKE_CURRENT_SOURCE_DIR}/proto -I${PROJECT_SOURCE_DIR}/src/proto ${schemas}
  DEPENDS ${schemas}
  VERBATIM)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O0")

file(GLOB sources CONFIGURE_DEPENDS *.cc)
tailrace_module(server ${sources} ${generated})
target_include_directories(tailrace_server SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tailrace_server PRIVATE tailrace_messages PkgConfig::Grpc PkgConfig::Httplib
                      PkgConfig::Utf8proc nlohmann_json::nlohmann_json)
# These only pass messages along, and optimising them takes long.
set_source_files_properties(channel.cc grpc_listener.cc http_listener.cc master.cc model_api.cc
                            remote_session.cc repository.cc server.cc PROPERTIES COMPILE_OPTIONS -O0)
