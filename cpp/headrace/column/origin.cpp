#include "headrace/column/origin.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "headrace/device/immortal.hpp"

namespace headrace {
namespace {

// It holds the buffers, so that no other column gets their addresses while it is listed.
struct Note {
  Column column;
  Origin origin;

  Note(Column noted, Origin from);
  Note(const Note&) = delete;
  Note& operator=(const Note&) = delete;
  ~Note();

  [[nodiscard]] const u8* end() const { return column.data.data() + column.data.size(); }
};

struct Notes {
  std::mutex mutex;
  std::map<const u8*, const Note*> by_end;
};

Notes& notes() {
  static const Immortal<Notes> notes;
  return *notes;
}

Note::Note(Column noted, Origin from) : column(std::move(noted)), origin(from) {
  const std::lock_guard lock(notes().mutex);
  notes().by_end.emplace(end(), this);
}

Note::~Note() {
  const std::lock_guard lock(notes().mutex);
  notes().by_end.erase(end());
}

}  // namespace

void note_origin(Column& column, Origin origin) {
  const auto note = std::make_shared<Note>(
      Column{column.type, column.size, column.validity, column.data}, origin);
  column.data = {std::shared_ptr<u8>(note, column.data.data()), column.data.size()};
}

std::optional<Origin> find_origin(const Column& column) {
  if (!column.is_flat()) return std::nullopt;
  const std::lock_guard lock(notes().mutex);
  const auto found = notes().by_end.upper_bound(column.data.data());
  if (found == notes().by_end.end()) return std::nullopt;
  const Column& whole = found->second->column;
  if (std::less{}(column.data.data(), whole.data.data()) || column.type != whole.type) {
    return std::nullopt;
  }
  const auto skipped =
      static_cast<i64>((column.data.data() - whole.data.data()) / whole.row_width());
  const u8* validity = whole.validity.empty() ? nullptr : whole.validity.data() + skipped;
  if (column.validity.data() != validity) return std::nullopt;
  Origin origin = found->second->origin;
  origin.first_row += skipped;
  return origin;
}

}  // namespace headrace
