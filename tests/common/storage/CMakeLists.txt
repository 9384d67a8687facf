pdconv_tests(storage_test)
