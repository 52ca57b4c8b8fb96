#include "python/plan_to_python.hpp"

#include <nanobind/stl/string_view.h>

#include <type_traits>

#include "headrace/plan/members.hpp"

namespace nb = nanobind;

namespace headrace {
namespace {

struct Converter {
  template <class T>
  static nb::object write(T& value) {
    if constexpr (std::is_enum_v<T>) {
      return nb::cast(names_of(T{}).at(static_cast<std::size_t>(value)));
    } else if constexpr (std::is_arithmetic_v<T>) {
      return nb::cast(value);
    } else {
      nb::dict members;
      auto write_member = [&](const char* name, auto& member) { members[name] = write(member); };
      describe(value, write_member);
      return members;
    }
  }

  static nb::object write(std::string& text) { return nb::bytes(text.data(), text.size()); }

  template <class T>
  static nb::object write(std::vector<T>& items) {
    nb::list list;
    for (T& item : items) list.append(write(item));
    return list;
  }

  template <class T>
  static nb::object write(std::optional<T>& item) {
    return item ? write(*item) : nb::none();
  }

  static nb::object write(Operation& operation) {
    nb::dict choice;
    choice[nb::cast(operation_names.at(operation.index()))] =
        std::visit([](auto& alternative) { return write(alternative); }, operation);
    return choice;
  }
};

}  // namespace

nb::object plan_to_python(Plan plan) { return Converter::write(plan); }

}  // namespace headrace
