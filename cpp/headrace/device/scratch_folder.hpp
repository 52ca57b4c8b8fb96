// Whole files, and a private temporary folder to keep them in.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace headrace {

class ScratchFolder {
 public:
  ScratchFolder();
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Returns the new file's path.
  [[nodiscard]] std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::optional<std::string> read_whole_file(const std::filesystem::path& path);

}  // namespace headrace
