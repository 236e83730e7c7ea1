spartile_test(gradient
  SOURCES checks.cpp gradient_test.cpp random_specs_test.cpp
  LIBRARIES spartile_test_ops)
set_tests_properties(gradient PROPERTIES COST 40)
