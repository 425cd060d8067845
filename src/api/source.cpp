#include "api/boundary.h"
#include "diagnose/describe.h"

using namespace ferrule;

ferrule_status* ferrule_source_from_path(const char* path, ferrule_source** source) {
  return guarded([&] {
    ferrule_source*& result = required(source, "source");
    result = new ferrule_source{{.path = required_text(path, "path")}};
  });
}

ferrule_status* ferrule_source_from_memory(const void* bytes, size_t size,
                                           ferrule_source** source) {
  return guarded([&] {
    ferrule_source*& result = required(source, "source");
    result = new ferrule_source{{.bytes = required_bytes(bytes, size)}};
  });
}

ferrule_status* ferrule_source_add_external_data(ferrule_source* source, const char* location,
                                                 const void* bytes, size_t size) {
  return guarded([&] {
    required(source, "source")
        .source.external_data.insert_or_assign(required_text(location, "location"),
                                               required_bytes(bytes, size));
  });
}

ferrule_status* ferrule_source_set_data_folder(ferrule_source* source, const char* folder) {
  return guarded(
      [&] { required(source, "source").source.data_folder = required_text(folder, "folder"); });
}

ferrule_status* ferrule_source_add_initializer(ferrule_source* source, const char* name,
                                               const ferrule_value* tensor) {
  return guarded([&] {
    required(source, "source")
        .source.initializers.insert_or_assign(
            required_text(name, "name"),
            required_on_host(required(tensor, "tensor").datum).tensor().clone());
  });
}

ferrule_status* ferrule_source_add_input(ferrule_source* source, const char* name) {
  return guarded(
      [&] { required(source, "source").source.inputs.push_back(required_text(name, "name")); });
}

ferrule_status* ferrule_source_add_output(ferrule_source* source, const char* name) {
  return guarded(
      [&] { required(source, "source").source.outputs.push_back(required_text(name, "name")); });
}

void ferrule_source_release(ferrule_source* source) {
  delete source;
}

ferrule_status* ferrule_source_inspect(const ferrule_source* source, char** json) {
  return guarded([&] {
    char*& result = required(json, "json");
    result = give_text(inspect_model(required(source, "source").source));
  });
}
