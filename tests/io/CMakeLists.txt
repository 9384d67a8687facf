pdconv_tests(io_test)
