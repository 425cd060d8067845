# A provider as it was built for the first release, with that release's headers.
add_library(first_provider MODULE 0.1.0/example.c)
target_include_directories(first_provider PRIVATE 0.1.0)
target_link_libraries(first_provider PRIVATE m)
set_target_properties(first_provider PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)

# A program for the first C++ API, which today's headers must still compile.
add_library(first_client OBJECT 0.1.0/client.cpp)
target_include_directories(first_client PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(first_client PRIVATE -O0)
