# Each targets/NAME.cpp is the program fuzz_NAME. With FERRULE_SANITIZE=address it is a libFuzzer
# program; in any build it replays the files in findings/NAME as a test. See docs/limits.md.

add_library(fuzz_mutator STATIC mutator/message.cpp mutator/model_mutator.cpp mutator/tensors.cpp)
ferrule_group_by_folder(fuzz_mutator)
target_include_directories(fuzz_mutator PUBLIC .)
target_link_libraries(fuzz_mutator PRIVATE ferrule)

add_library(fuzz_support OBJECT support/allocation_cap.cpp support/deadline.cpp)
target_include_directories(fuzz_support PUBLIC .)
# In one unit with its callers, the replaced operator delete would look mismatched to GCC.
set_target_properties(fuzz_support PROPERTIES UNITY_BUILD OFF)
if(FERRULE_SANITIZE STREQUAL "address")
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
  target_compile_options(fuzz_mutator PRIVATE -fno-sanitize=all
                         -fno-sanitize-coverage=inline-8bit-counters,pc-table)
else()
  target_sources(fuzz_support PRIVATE support/replay.cpp)
endif()

get_property(layers GLOBAL PROPERTY FERRULE_LAYERS)
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_custom_target(fuzzers)
add_custom_target(fuzz_replays)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_compile_options(fuzz_${name} PRIVATE -O1)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support fuzz_mutator ferrule ${layers})
  add_dependencies(fuzzers fuzz_${name})

  file(GLOB findings CONFIGURE_DEPENDS findings/${name}/*)
  # ThreadSanitizer has nothing to see in them: they run on one thread.
  if(findings AND NOT FERRULE_SANITIZE STREQUAL "thread")
    add_dependencies(fuzz_replays fuzz_${name})
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${findings})
    set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT UBSAN_OPTIONS=halt_on_error=1)
  endif()
endforeach()
target_sources(fuzz_parsers PRIVATE targets/parsers/model_folder.cpp)
ferrule_group_by_folder(fuzz_parsers)
target_link_libraries(fuzz_parsers PRIVATE ferrule_command)
target_link_libraries(fuzz_audio PRIVATE ferrule_media_audio)
