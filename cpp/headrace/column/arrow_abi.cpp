#include "headrace/column/arrow_abi.hpp"

#include "headrace/device/error.hpp"

namespace headrace {

std::string arrow_format(const DataType& type) {
  const char unit = "mun"[static_cast<int>(type.unit)];
  switch (type.id) {
    case TypeId::null: return "n";
    case TypeId::boolean: return "b";
    case TypeId::int8: return "c";
    case TypeId::int16: return "s";
    case TypeId::int32: return "i";
    case TypeId::int64: return "l";
    case TypeId::int128: return "_pli128";
    case TypeId::uint8: return "C";
    case TypeId::uint16: return "S";
    case TypeId::uint32: return "I";
    case TypeId::uint64: return "L";
    case TypeId::float32: return "f";
    case TypeId::float64: return "g";
    case TypeId::decimal: return join_text("d:", type.precision, ",", type.scale);
    case TypeId::date: return "tdD";
    case TypeId::datetime: return join_text("ts", unit, ":", type.time_zone);
    case TypeId::duration: return join_text("tD", unit);
    case TypeId::time: return "ttn";
    case TypeId::string: return "vu";
    case TypeId::binary: return "vz";
    case TypeId::list: return "+L";
    case TypeId::array: return join_text("+w:", type.length);
    case TypeId::structure: return "+s";
  }
  fail(ErrorKind::internal, "unknown type");
}

}  // namespace headrace
