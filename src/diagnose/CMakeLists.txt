ferrule_layer()

find_package(nlohmann_json REQUIRED)
target_link_libraries(ferrule_diagnose PRIVATE nlohmann_json::nlohmann_json)
