# What the tests of teardown, isolation and contention run in child processes.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)
add_compile_options(-O1)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

ferrule_provider(faulty programs/faulty_provider.cpp)

add_executable(teardown programs/teardown.cpp)
target_link_libraries(teardown PRIVATE ferrule)

add_executable(contention programs/contention.cpp)
target_link_libraries(contention PRIVATE ferrule)

add_executable(unload programs/unload.cpp)
target_include_directories(unload PRIVATE ${PROJECT_SOURCE_DIR}/include)

add_custom_target(lifetime_programs)
add_dependencies(lifetime_programs contention teardown unload ferrule_faulty ferrule_testing
                 ferrule_providers)
