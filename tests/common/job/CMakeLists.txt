pdconv_tests(job_test pdconv_job)
