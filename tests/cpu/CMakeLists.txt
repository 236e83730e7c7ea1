file(GLOB sources CONFIGURE_DEPENDS *.cpp)
spartile_test(cpu SOURCES ${sources} LIBRARIES spartile_test_ops)
