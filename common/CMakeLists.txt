# Each folder is a library. .ci/folders.toml says which may include which.
add_subdirectory(base)
pdconv_library(pdconv_storage storage pdconv_base PkgConfig::isal ZLIB::ZLIB)
pdconv_library(pdconv_tensor tensor pdconv_storage hwy::hwy)
# Highway includes a kernel's file once for each instruction set.
file(GLOB kernels CONFIGURE_DEPENDS tensor/kernels/*_kernel.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O3)
add_subdirectory(formats)
add_subdirectory(mapping)
pdconv_library(pdconv_runtime runtime pdconv_tensor)
pdconv_library(pdconv_stream stream pdconv_runtime pdconv_proto)
pdconv_library(pdconv_job job pdconv_formats pdconv_mapping pdconv_stream)
