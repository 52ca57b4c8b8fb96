// Which block of the device cache holds which rows of which file's column. It knows one version of
// each file, and its blocks never overlap. The caller does the locking.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "headrace/compute/encoding/encoder.hpp"
#include "headrace/io/parquet/catalog.hpp"

namespace headrace {

// Some consecutive row groups of a catalog.
struct GroupSpan {
  const parquet::Catalog* catalog = nullptr;
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] std::span<const parquet::GroupRows> groups() const {
    return std::span(catalog->groups).subspan(first, end - first);
  }
  [[nodiscard]] i64 rows() const;
  // How often it passes over rows of the files.
  [[nodiscard]] std::size_t gaps() const;
};

// One column of some whole row groups, which may be of several files.
struct CacheBlock {
  enum class State : std::uint8_t { claimed, ready, gone };

  std::string key;  // Of its column.
  std::vector<FileVersion> files{};
  State state = State::claimed;
  std::size_t bytes = 0;  // An estimate until it is measured.
  bool is_measured = false;
  u64 last_use = 0;
  std::vector<Column> parts{};  // While it is claimed, the rows that have been read.
  EncodedColumn rows{};
};

class BlockIndex {
 public:
  using BlockPtr = std::shared_ptr<CacheBlock>;

  // The front of a span, as far as its rows follow each other in one block, or are in none.
  struct Place {
    BlockPtr block;
    i64 offset = 0;
    std::size_t end = 0;  // In the catalog's groups.
  };
  [[nodiscard]] Place locate(const std::string& key, GroupSpan span) const;

  // Rows that the index has already, as when a scan names a file twice, stay where they are.
  void add(const BlockPtr& block, GroupSpan span);
  void remove(const CacheBlock& block);

  // Forgets a file if its version is another, and returns the blocks that nothing leads to any
  // more.
  std::vector<BlockPtr> update(const FileVersion& version);

 private:
  // Rows of a file, and where they start in their block.
  struct Extent {
    i64 begin;
    i64 end;
    i64 offset;
    BlockPtr block;
  };
  using Extents = std::map<i64, Extent>;  // By their ends.
  struct File {
    FileVersion version;
    std::map<std::string, Extents> columns{};
  };
  using FileId = std::pair<u64, u64>;
  static FileId id_of(const FileVersion& version) { return {version.device, version.inode}; }

  [[nodiscard]] const Extents* extents_of(const FileVersion& version, const std::string& key) const;

  std::map<FileId, File> files_;
};

}  // namespace headrace
