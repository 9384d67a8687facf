file(GLOB_RECURSE protos CONFIGURE_DEPENDS *.proto)

# This library has only the messages, so that the engine never links gRPC.
add_library(pdconv_proto STATIC)
protobuf_generate(TARGET pdconv_proto LANGUAGE cpp PROTOS ${protos} IMPORT_DIRS .)
target_include_directories(pdconv_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pdconv_proto PUBLIC protobuf::libprotobuf)

list(FILTER protos EXCLUDE REGEX "/conversion\\.proto$")
add_library(pdconv_grpc STATIC)
protobuf_generate(TARGET pdconv_grpc LANGUAGE grpc PROTOS ${protos} IMPORT_DIRS .
                  GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
                  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
target_link_libraries(pdconv_grpc PUBLIC pdconv_proto gRPC::grpc++)

# The generated files define the same static names, so they cannot be compiled together.
set_target_properties(pdconv_proto pdconv_grpc PROPERTIES UNITY_BUILD OFF)

# What both ends of the API agree on.
pdconv_library(pdconv_rpc rpc pdconv_grpc pdconv_base)
