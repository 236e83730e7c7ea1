# Which folder may include which. Includes start at the root, so the compiler would allow any;
# this file is also the script that each build runs to refuse the rest. Everyone may include what a
# linked target makes public, as `spartile/...`.
set(layer_base "")
set(layer_dsl base)
set(layer_templates "")
set(layer_model base)
set(layer_compiler base dsl templates model)
set(layer_reference base dsl)
set(layer_cpu base dsl compiler/lower templates/traversal)
set(layer_simulator "")
set(layer_runtime base dsl templates model compiler reference cpu)
set(layer_formats base)
set(layer_harness base formats)
set(layer_cli base formats harness)
set(layer_python base)
set(layer_examples "")
set(layer_bench base model formats harness runtime)  # The last to time it without its driver.
set(layers base dsl templates model compiler reference cpu simulator runtime formats harness cli
           python examples bench)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  add_custom_target(spartile_layers ALL
    COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_LIST_FILE}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Checking which folder includes which")
  return()
endif()

# A family's folder is private to it. Only the files directly in compiler/families, such as the table
# of families, may include from one.
function(check_families file)
  if(file MATCHES "^compiler/families/[^/]+$")
    return()
  endif()
  file(STRINGS ${file} includes REGEX "^#include [\"<]compiler/families/[^/\">]+/")
  if(file MATCHES "^(compiler/families/[^/]+/)")
    list(FILTER includes EXCLUDE REGEX "^#include \"${CMAKE_MATCH_1}")
  endif()
  foreach(include IN LISTS includes)
    message(SEND_ERROR "${file}: ${include} reaches into a family, which cmake/layers.cmake forbids")
  endforeach()
endfunction()

list(JOIN layers "|" any_layer)
foreach(layer IN LISTS layers)
  string(JOIN "|" allowed ${layer} ${layer_${layer}})
  file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${layer}/*.[ch] ${layer}/*.[ch]pp ${layer}/*.cuh)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include [\"<](${any_layer}|tests|\\.\\.)/")
    list(FILTER includes EXCLUDE REGEX "^#include \"(${allowed})/")
    foreach(include IN LISTS includes)
      message(SEND_ERROR "${file}: ${include} crosses the layers of cmake/layers.cmake")
    endforeach()
    check_families(${file})
  endforeach()
endforeach()
