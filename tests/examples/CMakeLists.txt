function(spartile_example_test name expected)
  spartile_command_test(examples/${name} COMMAND ${name} ENVIRONMENT ${ARGN}
    PROPERTIES PASS_REGULAR_EXPRESSION ${expected} FAIL_REGULAR_EXPRESSION Sanitizer)
endfunction()

spartile_example_test(gcn_layer "two layers turn 2 into 4\\.")
spartile_example_test(blur "brightness is 1.0000 and its width 2.0000")
spartile_example_test(poisson "matches the analytic solution")
spartile_example_test(solver "576 of 576 unknowns")
spartile_example_test(multigrid "961 unknowns took [5-9] iterations.*residual is (1e-09|.e-1.)")
spartile_example_test(c_api "Y = .111 141. 91 121.")
spartile_example_test(deploy "mean is 500, with 0 kernels compiled" SPARTILE_NVRTC=none)
