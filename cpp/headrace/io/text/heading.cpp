#include "headrace/io/text/heading.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/io/text/kernels/strings.hpp"
#include "headrace/io/text/tuning.hpp"

namespace headrace::text {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// Without their outer quotes. Polars leaves a header's inner ones as they are.
std::vector<std::string_view> fields_of(std::string_view line, const CsvOptions& csv) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  std::vector<std::string_view> fields;
  while (true) {
    const bool is_quoted = !line.empty() && line.front() == csv.quote;
    std::size_t end = 0;
    for (bool is_open = false; end < line.size(); ++end) {
      if (is_quoted && line[end] == csv.quote) is_open = !is_open;
      if (!is_open && (line[end] == csv.separator || line[end] == csv.line_end)) break;
    }
    fields.push_back(is_quoted && end >= 2 ? line.substr(1, end - 2) : line.substr(0, end));
    if (end == line.size() || line[end] == csv.line_end) return fields;
    line.remove_prefix(end + 1);
  }
}

std::string as_utf8(std::string_view name) {
  constexpr std::size_t most_growth = 3;
  std::string text(most_growth * name.size(), '\0');
  row::Builder out{reinterpret_cast<u8*>(text.data()), 0};
  add_as_utf8(out, {reinterpret_cast<const u8*>(name.data()), static_cast<u32>(name.size())});
  text.resize(out.size);
  return text;
}

std::vector<std::string> names_in(std::string_view header, const CsvOptions& csv) {
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  for (const std::string_view field : fields_of(header, csv)) {
    std::string& name = names.emplace_back(as_utf8(field));
    const int earlier = counts[name]++;
    if (earlier > 0) name.append("_duplicated_").append(std::to_string(earlier - 1));
  }
  return names;
}

class HeadingReader {
 public:
  HeadingReader(ByteStream& stream, const CsvOptions& csv) : stream_(stream), csv_(csv) {}

  Heading read() {
    const CsvHeading& options = csv_.heading;
    for (i64 i = 0; i < options.skip_lines; ++i, ++heading_.lines) {
      if (!stream_.skip_line(bare_lines(csv_.line_end))) return {};
    }
    if (stream_.peek(byte_order_mark.size()).starts_with(byte_order_mark)) {
      stream_.skip(byte_order_mark.size());
    }
    if (options.has_header) {
      skip_while([](const Line& line) { return line.text.empty() || line.text == "\r"; });
      skip_rows(options.skip_rows);
      const std::optional<Line> header = stream_.peek_line(csv_);
      if (!header) return {};
      heading_.names = names_in(header->text, csv_);
      stream_.skip(header->size);
      ++heading_.lines;
    } else {
      skip_rows(options.skip_rows);
    }
    skip_rows(options.skip_rows_after_header);
    if (!options.has_header) number_columns();
    if (!heading_.names.empty() && !options.new_names.empty()) rename_columns();
    return std::move(heading_);
  }

 private:
  using Line = ByteStream::Line;

  void skip_while(auto is_skipped) {
    for (auto line = stream_.peek_line(csv_); line && is_skipped(*line);
         line = stream_.peek_line(csv_)) {
      stream_.skip(line->size);
      ++heading_.lines;
    }
  }

  // And the comments among and after them.
  void skip_rows(i64 rows) {
    skip_while([&](const Line& line) { return line.is_comment || rows-- > 0; });
  }

  void number_columns() {
    std::size_t width = 0;
    std::size_t ahead = 0;
    for (i64 rows = 0; rows < csv_.heading.sampled_rows;) {
      const std::optional<Line> line = stream_.peek_line(csv_, ahead);
      if (!line) break;
      heading_.may_be_wider = ahead > tuning::inflated_block_bytes;
      if (heading_.may_be_wider) break;
      ahead += line->size;
      if (line->is_comment) continue;
      width = std::max(width, fields_of(line->text, csv_).size());
      ++rows;
    }
    for (std::size_t i = 0; i < width; ++i) {
      heading_.names.push_back(join_text("column_", i + csv_.heading.first_column_number));
    }
  }

  void rename_columns() {
    const CsvHeading& options = csv_.heading;
    const std::size_t own = heading_.names.size();
    const std::size_t given = options.new_names.size();
    if ((own > given && !options.allows_extra_columns) ||
        (own < given && !options.allows_missing_columns)) {
      fail(ErrorKind::unsupported, stream_.file().path(), " has ", own, " columns, not ", given);
    }
    heading_.names = options.new_names;
  }

  ByteStream& stream_;
  const CsvOptions& csv_;
  Heading heading_;
};

}  // namespace

Heading read_heading(ByteStream& stream, const CsvOptions& csv) {
  return HeadingReader(stream, csv).read();
}

FieldMap find_fields(const std::string& path, const Heading& heading,
                     const std::vector<std::string>& expected, const TextScanRequest& request) {
  const CsvHeading& options = request.csv->heading;
  const auto refuse = [&](const char* before, std::string_view name, const char* after) {
    fail(ErrorKind::unsupported, path, before, " column '", name, "'", after);
  };
  if (heading.names.empty()) {
    if (!options.allows_empty_files) fail(ErrorKind::unsupported, path, " is empty");
    return {};
  }
  std::map<std::string_view, u32> places;
  for (const std::string& name : heading.names) {
    if (!places.emplace(name, places.size()).second) refuse(" has the", name, " twice");
  }
  for (const std::string& name : options.required_names) {
    if (!places.contains(name)) refuse(" has no", name, "");
  }
  std::set<std::string_view> known(expected.begin(), expected.end());
  for (const TextColumn& column : request.columns) known.insert(column.name);
  for (const std::string_view name : known) {
    if (!options.allows_missing_columns && !places.contains(name)) refuse(" has no", name, "");
  }
  for (const std::string& name : heading.names) {
    if (!options.allows_extra_columns && !known.contains(name)) refuse(" has an extra", name, "");
  }
  // What a given schema adds to a file's columns takes the further fields of its rows.
  for (const std::string& name : options.expected_names) places.emplace(name, places.size());
  std::vector<u32> fields;
  for (const TextColumn& column : request.columns) {
    const auto place = places.find(column.name);
    fields.push_back(place == places.end() ? no_field : place->second);
  }
  const std::size_t found = fields.size() - std::ranges::count(fields, no_field);
  return {std::move(fields), request.csv->truncates_ragged_lines || found < places.size()};
}

}  // namespace headrace::text
