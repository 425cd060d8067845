ferrule_layer()

find_package(nlohmann_json REQUIRED)
target_link_libraries(ferrule_text PRIVATE nlohmann_json::nlohmann_json)
