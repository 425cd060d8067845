ferrule_layer()

# Compiled into the one source that hashes, so the library does not need libxxhash to run.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(ferrule_provider SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

target_include_directories(ferrule_provider PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferrule_provider PRIVATE ${CMAKE_DL_LIBS})
