foreach(language c cpp)
  set(example classify_${language})
  add_executable(${example} classify.${language})
  target_link_libraries(${example} PRIVATE ferrule)

  # The sample is a 3, to which PyTorch gives the probability 0.9113.
  add_test(NAME ${example}
           COMMAND sh -c [["$0" digits/model.onnx < digits/sample.txt; echo "status $?"]]
                   $<TARGET_FILE:${example}>
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${example} PROPERTIES
                       PASS_REGULAR_EXPRESSION "^digit 3, probability 0\\.911\nstatus 0\n$")
endforeach()
