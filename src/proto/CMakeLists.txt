# tailrace_proto is the generated code; tailrace_messages is what its users link for the headers.

file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tailrace/*.proto)
set(generated "")
foreach(schema IN LISTS schemas)
  string(REPLACE .proto .pb stem ${CMAKE_CURRENT_BINARY_DIR}/${schema})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${schema}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${schema}
    VERBATIM)
  list(APPEND generated ${stem}.cc)
endforeach()
add_custom_target(tailrace_generate_messages DEPENDS ${generated})

add_library(tailrace_messages INTERFACE)
add_dependencies(tailrace_messages tailrace_generate_messages)
target_include_directories(tailrace_messages SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tailrace_messages INTERFACE protobuf::libprotobuf)

add_library(tailrace_proto OBJECT ${generated})
target_link_libraries(tailrace_proto PRIVATE tailrace_messages)
target_compile_options(tailrace_proto PRIVATE -w ${TAILRACE_COLD})
