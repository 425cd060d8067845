ferrule_layer()

# Compiled into the one source that hashes, so the library does not need libxxhash to run.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(ferrule_provider SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
