ferrule_layer()
target_link_libraries(ferrule_base PUBLIC fmt::fmt Threads::Threads)
