// The flat columns that a scan decodes: its own, and after them the leaves of the nested ones.
// These depend on how a file stores the scan's columns, so a batch joins only files of one layout.
#pragma once

#include <vector>

#include "headrace/io/parquet/catalog.hpp"

namespace headrace::parquet {

class Layouts {
 public:
  Layouts() = default;
  // Appends the leaves to the catalog's types and chunks.
  Layouts(const Schema& schema, Catalog& catalog);

  // A column without pages has the type Null here. Files of one layout get the same object.
  [[nodiscard]] const Schema& of(u32 file) const { return layouts_[layout_of_file_[file]]; }

 private:
  std::vector<Schema> layouts_;
  std::vector<u32> layout_of_file_;
};

}  // namespace headrace::parquet
