ferrule_layer()

find_package(nlohmann_json REQUIRED)
target_link_libraries(ferrule_generate PRIVATE nlohmann_json::nlohmann_json)
