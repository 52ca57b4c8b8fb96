// Hands numbers to Arrow's C data interface. The structs are template parameters, so that any
// library's copy of their definition serves.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace headrace::heap::detail {

template <class Value>
constexpr const char* arrow_format() {
  static_assert(std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool> && sizeof(Value) <= 8,
                "an Arrow column holds integers or floats");
  constexpr std::array signed_formats{"c", "s", "i", "l"};
  constexpr std::array unsigned_formats{"C", "S", "I", "L"};
  if (std::is_floating_point_v<Value>) return sizeof(Value) == 4 ? "f" : "g";
  return (std::is_signed_v<Value> ? signed_formats
                                  : unsigned_formats)[std::countr_zero(sizeof(Value))];
}

template <class Owned, class Struct>
void give_to(Struct& owner, std::unique_ptr<Owned> owned) {
  owner.private_data = owned.release();
  owner.release = [](Struct* self) {
    const std::unique_ptr<Owned> released(static_cast<Owned*>(self->private_data));
    self->release = nullptr;
  };
}

template <class Value, class ArrowArray, class ArrowSchema>
void export_to_arrow(std::vector<Value> values, const std::string& name, ArrowArray& array,
                     ArrowSchema& schema) {
  struct Buffers {
    std::vector<Value> values;
    std::array<const void*, 2> pointers;  // There is no validity bitmap.
  };
  auto buffers = std::make_unique<Buffers>(Buffers{std::move(values), {}});
  auto own_name = std::make_unique<std::string>(name);
  buffers->pointers[1] = buffers->values.data();
  array = {};
  array.length = static_cast<decltype(array.length)>(buffers->values.size());
  array.n_buffers = 2;
  array.buffers = buffers->pointers.data();
  give_to(array, std::move(buffers));
  schema = {};
  schema.format = arrow_format<Value>();
  schema.name = own_name->c_str();
  give_to(schema, std::move(own_name));
}

}  // namespace headrace::heap::detail
