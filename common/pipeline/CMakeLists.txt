pdconv_library(pdconv_pipeline . pdconv_formats pdconv_mapping pdconv_proto)
