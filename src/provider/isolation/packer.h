#pragma once

#include <span>
#include <vector>

#include "ferrule/provider.h"
#include "provider/isolation/protocol.h"

namespace ferrule::isolation {

/// Copies the structs of provider.h, and all that they point to, into memory that the helper has
/// mapped. The pointers that it writes and returns are the helper's, and useless here.
class Packer {
 public:
  /// Once `memory` is full, it only goes on counting.
  Packer(std::span<std::byte> memory, Word address) : memory_(memory), address_(address) {}

  /// The bytes that everything so far needs.
  size_t size() const { return size_; }

  /// Room for `count` items, which are not written.
  template <typename T>
  T* reserve(size_t count) {
    return static_cast<T*>(place(nullptr, count * sizeof(T), alignof(T)));
  }

  /// Items that hold no pointers of this process. Null stays null.
  template <typename T>
  const T* add_array(const T* items, size_t count) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(items, count));
    return items != nullptr ? static_cast<T*>(place(bytes.data(), bytes.size(), alignof(T)))
                            : nullptr;
  }

  template <typename T>
  const T* const* add_list(const T* const* items, size_t count) {
    std::vector<const T*> list(count + 1);  // An empty list is not null either.
    for (size_t index = 0; index < count; ++index) {
      list[index] = add(items[index]);
    }
    return add_array(list.data(), list.size());
  }

  const char* add(const char* text);
  const ferrule_graph_value* add(const ferrule_graph_value* value);
  const ferrule_attribute* add(const ferrule_attribute* attribute);
  const ferrule_graph_node* add(const ferrule_graph_node* node);
  const ferrule_graph* add(const ferrule_graph* graph);

  /// Copies an item to a place that `reserve` gave.
  template <typename T>
  void write(T* place, const T& item) {
    write_bytes(reinterpret_cast<Word>(place) - address_, &item, sizeof(T));
  }

 private:
  void* place(const void* bytes, size_t size, size_t alignment);
  void write_bytes(size_t offset, const void* bytes, size_t size);

  std::span<std::byte> memory_;
  Word address_;
  size_t size_ = 0;
};

}  // namespace ferrule::isolation
