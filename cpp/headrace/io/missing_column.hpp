// The error that becomes Polars' ColumnNotFoundError.
#pragma once

#include <string>

#include "headrace/device/error.hpp"

namespace headrace {

class MissingColumn : public Error {
 public:
  explicit MissingColumn(const std::string& message) : Error(ErrorKind::schema, message) {}
};

}  // namespace headrace
