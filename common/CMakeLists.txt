# Each folder may use only those before it.
pdconv_library(pdconv_base base fmt::fmt Boost::headers Threads::Threads)
target_compile_definitions(pdconv_base PUBLIC PDCONV_VERSION="${PROJECT_VERSION}")
pdconv_library(pdconv_io io pdconv_base PkgConfig::isal ZLIB::ZLIB)
pdconv_library(pdconv_tensor tensor pdconv_io hwy::hwy)
# Highway includes a kernel's file once for each instruction set.
file(GLOB kernels CONFIGURE_DEPENDS tensor/*_kernel.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O3)
add_subdirectory(formats)
add_subdirectory(mapping)
add_subdirectory(pipeline)
