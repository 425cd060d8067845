find_package(GTest REQUIRED)

# Tests of the inner layers. Whatever the public interfaces can reach is tested from Python.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
get_property(layers GLOBAL PROPERTY FERRULE_LAYERS)
add_executable(unit_tests ${unit_sources})
ferrule_group_by_folder(unit_tests)
target_compile_options(unit_tests PRIVATE -O1)
target_link_libraries(unit_tests PRIVATE ${layers} ferrule GTest::gtest_main)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

add_subdirectory(providers/testing)

add_executable(count_allocations guest/count_allocations.cpp)
target_link_libraries(count_allocations PRIVATE ferrule)
add_subdirectory(lifetime)
add_subdirectory(generate/driver)
add_subdirectory(gpu/stand_ins)
add_subdirectory(fuzz)
add_subdirectory(released)
