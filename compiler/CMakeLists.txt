# A family is a folder, and needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(spartile_compiler STATIC ${sources})
target_link_libraries(spartile_compiler PUBLIC spartile_dsl spartile_templates PRIVATE Threads::Threads)
