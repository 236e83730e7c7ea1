add_library(spartile_cpu STATIC)
spartile_sources(spartile_cpu *.cpp EXCEPT loops/table.cpp)
target_link_libraries(spartile_cpu PUBLIC spartile_dsl PRIVATE spartile_compiler)
# At -O2, GCC leaves its loops scalar.
set_source_files_properties(fft/line_transform.cpp PROPERTIES COMPILE_OPTIONS -O3)

# The inner loops are compiled once for each instruction set, and a plan picks the best that runs.
function(spartile_cpu_loops name)
  add_library(spartile_loops_${name} OBJECT loops/table.cpp)
  target_link_libraries(spartile_loops_${name} PRIVATE spartile_base)
  target_compile_definitions(spartile_loops_${name} PRIVATE SPARTILE_VECTORS=${name})
  target_compile_options(spartile_loops_${name} PRIVATE
    -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv ${ARGN})
  target_sources(spartile_cpu PRIVATE $<TARGET_OBJECTS:spartile_loops_${name}>)
endfunction()

spartile_cpu_loops(baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  spartile_cpu_loops(avx2 -march=x86-64-v3)
  spartile_cpu_loops(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()
