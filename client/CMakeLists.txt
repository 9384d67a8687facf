pdconv_library(pdconv_client . pdconv_job pdconv_rpc CLI11::CLI11 PkgConfig::re2)

add_executable(pdconv main.cc)
target_link_libraries(pdconv PRIVATE pdconv_client)
install(TARGETS pdconv)

# Loading gRPC's sixty shared libraries takes longer than converting a small model. The archives
# follow all that use them, so the shared ones further along the line go unused.
if(PDCONV_STATIC_CLI)
  pkg_check_modules(grpc REQUIRED grpc++ protobuf)
  list(FILTER grpc_STATIC_LIBRARIES INCLUDE REGEX "^(grpc|gpr|upb|address_sorting|absl|proto|re2)")
  list(REMOVE_DUPLICATES grpc_STATIC_LIBRARIES)
  list(TRANSFORM grpc_STATIC_LIBRARIES REPLACE "(.+)" "-l:lib\\1.a" OUTPUT_VARIABLE archives)
  target_link_libraries(pdconv PRIVATE pdconv_job pdconv_stream pdconv_formats pdconv_mapping
                        pdconv_rpc pdconv_grpc pdconv_proto "$<LINK_GROUP:RESCAN,${archives}>")
endif()
