pdconv_tests(base_test)
