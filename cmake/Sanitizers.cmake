# FERRULE_SANITIZE builds everything with clang's sanitizers, lightly optimised and for one
# instruction set alone:
#   address  Address-, Leak- and UndefinedBehaviorSanitizer, and libFuzzer's coverage counters
#   thread   ThreadSanitizer
# UndefinedBehaviorSanitizer goes on after a report unless UBSAN_OPTIONS has halt_on_error=1.

if(NOT FERRULE_SANITIZE)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "FERRULE_SANITIZE needs clang. Configure it in a new build folder.")
endif()
if(FERRULE_BUILD_PYTHON)
  message(FATAL_ERROR "FERRULE_SANITIZE cannot be combined with FERRULE_BUILD_PYTHON.")
endif()

if(FERRULE_SANITIZE STREQUAL "address")
  # The vptr and function checks compare type information by address, which hidden visibility
  # defeats. Tracing comparisons would slow the kernels' loops several times over.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr,function)
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(FERRULE_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "FERRULE_SANITIZE is \"${FERRULE_SANITIZE}\", not address or thread.")
endif()

add_compile_options(${sanitizers} -O1 -fno-omit-frame-pointer -gline-tables-only
                    -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_link_options(${sanitizers})
add_compile_definitions(FERRULE_ONE_INSTRUCTION_SET)
