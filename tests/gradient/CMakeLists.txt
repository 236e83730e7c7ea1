spartile_test(gradient
  SOURCES checks.cpp forms_test.cpp gradient_test.cpp plans_test.cpp random_specs_test.cpp
  LIBRARIES spartile_test_ops)
target_compile_definitions(gradient_test PRIVATE SPARTILE_COMMAND="$<TARGET_FILE:spartile_cli>")
add_dependencies(gradient_test spartile_cli)
set_tests_properties(gradient PROPERTIES COST 40)
