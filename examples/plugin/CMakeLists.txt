add_library(scale_plugin MODULE scale.c)
target_link_libraries(scale_plugin PRIVATE tensorflow)
