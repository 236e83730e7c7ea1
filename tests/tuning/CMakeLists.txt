# Stands in for NVIDIA's driver and NVRTC, so that the tuner's GPU path runs without a GPU.
add_library(stand_in_gpu MODULE stand_in_gpu.cpp)
target_link_libraries(stand_in_gpu PRIVATE spartile_sim ${SPARTILE_NVRTC_LIBRARY} ${CMAKE_DL_LIBS})
set_target_properties(stand_in_gpu PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in
  CXX_VISIBILITY_PRESET default)

spartile_test(candidates SOURCES candidates_test.cpp LIBRARIES spartile_test_ops)
set_tests_properties(candidates PROPERTIES COST 50)

spartile_test(tuning
  SOURCES command_test.cpp tuner_test.cpp
  LIBRARIES spartile_test_ops nlohmann_json::nlohmann_json)
target_compile_definitions(tuning_test PRIVATE
  SPARTILE_COMMAND="$<TARGET_FILE:spartile_cli>"
  SPARTILE_STAND_IN="$<TARGET_FILE_DIR:stand_in_gpu>")
add_dependencies(tuning_test spartile_cli stand_in_gpu)
