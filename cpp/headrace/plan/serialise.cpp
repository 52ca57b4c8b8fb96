#include "headrace/plan/serialise.hpp"

#include <type_traits>

#include "headrace/plan/members.hpp"

namespace headrace {
namespace {

constexpr std::string_view magic = "headrace plan 1\n";
constexpr int max_nesting = 2000;

class Writer {
 public:
  template <class T>
  void operator()(const char* /*name*/, T& member) {
    write(member);
  }

  template <class T>
  void write(T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      write_number(static_cast<i64>(value));
    } else {
      describe(value, *this);
    }
  }

  void write(std::string& text) {
    write_number(std::ssize(text));
    bytes += text;
  }

  template <class T>
  void write(std::vector<T>& items) {
    write_number(std::ssize(items));
    for (T& item : items) write(item);
  }

  template <class T>
  void write(std::optional<T>& item) {
    write_number(item ? 1 : 0);
    if (item) write(*item);
  }

  void write(Operation& operation) {
    write_number(static_cast<i64>(operation.index()));
    std::visit([this](auto& alternative) { this->write(alternative); }, operation);
  }

  std::string bytes{magic};

 private:
  void write_number(i64 number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) { require(take(magic.size()) == magic); }

  template <class T>
  void operator()(const char* /*name*/, T& member) {
    read(member);
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(read_below(names_of(T{}).size()));
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(read_number());
    } else {
      require(++nesting_ <= max_nesting);
      describe(value, *this);
      --nesting_;
    }
  }

  void read(std::string& text) { text = take(read_below(rest_.size())); }

  template <class T>
  void read(std::vector<T>& items) {
    for (std::size_t left = read_below(rest_.size()); left > 0; --left) read(items.emplace_back());
  }

  template <class T>
  void read(std::optional<T>& item) {
    item.reset();
    if (read_below(2) == 1) read(item.emplace());
  }

  void read(Operation& operation) {
    operation = operation_at(read_below(operation_names.size()));
    std::visit([this](auto& alternative) { this->read(alternative); }, operation);
  }

  void finish() const { require(rest_.empty()); }

 private:
  static void require(bool holds) {
    if (!holds) fail(ErrorKind::corrupt_data, "a serialised plan is damaged or of another version");
  }

  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  i64 read_number() {
    i64 number = 0;
    take(sizeof(number)).copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  }

  std::size_t read_below(std::size_t bound) {
    const auto number = static_cast<std::size_t>(read_number());
    require(number < bound);
    return number;
  }

  std::string_view rest_;
  int nesting_ = 0;
};

}  // namespace

std::string serialise(Plan plan) {
  Writer writer;
  writer.write(plan);
  return std::move(writer.bytes);
}

Plan deserialise(std::string_view bytes) {
  Reader reader(bytes);
  Plan plan;
  reader.read(plan);
  reader.finish();
  return plan;
}

}  // namespace headrace
