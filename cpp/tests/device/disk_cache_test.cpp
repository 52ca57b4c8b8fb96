#include "headrace/device/disk_cache.hpp"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "headrace/device/scratch_folder.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  ScratchFolder folder;
  DiskCache cache{folder.path()};

  [[nodiscard]] fs::path only_entry() const { return *fs::directory_iterator(folder.path()); }
  void replace_entry(const std::string& content) const {
    static_cast<void>(folder.write(only_entry().filename().string(), content));
  }
};

TEST_F(Cache, FindsOnlyWhatWasStored) {
  const std::string value("a\0\nb", 4);
  cache.store("key\nline", value);
  EXPECT_EQ(cache.find("key\nline"), value);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(Cache, AnyDamageIsAMissAndTheNextStoreMendsIt) {
  cache.store("key", "value");
  const std::string entry = read_whole_file(only_entry()).value_or("");
  ASSERT_FALSE(entry.empty());
  for (std::size_t i = 0; i < entry.size(); ++i) {
    replace_entry(entry.substr(0, i));
    EXPECT_EQ(cache.find("key"), std::nullopt) << "cut at " << i;
    std::string changed = entry;
    changed[i] ^= 1;
    replace_entry(changed);
    EXPECT_EQ(cache.find("key"), std::nullopt) << "changed at " << i;
  }
  cache.store("key", "value");
  EXPECT_EQ(cache.find("key"), "value");
}

TEST_F(Cache, AReaderNeverSeesHalfAnEntry) {
  const std::string value(200'000, 'v');
  cache.store("key", value);
  const std::jthread writer([&] {
    for (int i = 0; i < 50; ++i) cache.store("key", value);
  });
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(cache.find("key") == value);
}

TEST_F(Cache, AFolderThatOthersCanWriteToIsNotTrusted) {
  cache.store("key", "value");
  fs::permissions(folder.path(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(Cache, AFolderThatCannotBeMadeIsSkipped) {
  const DiskCache blocked(folder.write("file", "") / "cache");
  blocked.store("key", "value");
  EXPECT_EQ(blocked.find("key"), std::nullopt);
}

TEST_F(Cache, TrimmingDropsTheOldestEntriesAndNothingElse) {
  cache.store("old", std::string(1000, 'o'));
  fs::last_write_time(only_entry(), fs::file_time_type::clock::now() - std::chrono::hours(1));
  cache.store("new", std::string(1000, 'n'));
  const fs::path other = folder.write("notes.txt", std::string(5000, 'x'));
  cache.trim(1500);
  EXPECT_EQ(cache.find("old"), std::nullopt);
  EXPECT_TRUE(cache.find("new"));
  EXPECT_TRUE(fs::exists(other));
}

}  // namespace
}  // namespace headrace
