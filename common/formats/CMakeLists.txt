pdconv_library(pdconv_formats . pdconv_tensor PkgConfig::isal)
