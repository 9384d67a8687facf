pdconv_tests(tensor_test)
