// What a `Shuffle` shares with its actors, which may outlive it: one that listens to each other
// rank, and one for each chunk on its way in or out.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "headrace/comm/courier/mailbox.hpp"
#include "headrace/comm/parcel/compression.hpp"
#include "headrace/comm/shuffle.hpp"

namespace headrace::comm {

// What a shuffle's letter starts with. After `chunk` come a partition, a sequence number, a layout
// and the slices. A rank's last word on its chunks is `finished` or `unfinished`, and only
// `abandoned` may follow that.
enum class Notice : u8 { chunk, abandoned, finished, unfinished };

class Shuffle::State : public std::enable_shared_from_this<State> {
 public:
  State(Session& session, CollectiveId id, int partitions);
  void start();

  [[nodiscard]] int partitions() const { return partitions_; }
  [[nodiscard]] int owner(int partition) const { return partition % session_.size(); }

  // With `is_broadcast`, each piece goes to every rank.
  Task<> insert(Workspace& workspace, u64 sequence, std::vector<Piece> pieces, bool is_broadcast);
  void end_insertions(Notice notice);
  [[nodiscard]] bool is_wanted() const;

  Task<std::optional<Delivery>> next(bool in_order);
  Task<> wait();
  std::vector<Delivery> extract(int partition);
  void abandon();

 private:
  // A source, and how many chunks it had sent here before.
  using Turn = std::pair<int, u64>;
  struct Source {
    u64 announced = 0;
    std::optional<Notice> last_word{};
    bool has_abandoned = false;
  };
  struct Label {
    int partition;
    u64 sequence;
  };

  // Sending.
  [[nodiscard]] bool is_wanted_by(int rank) const;
  Task<> dispatch(Workspace& workspace, u64 sequence, std::vector<int> partitions,
                  PackedChunk packed);
  Task<WireForm> wire_form(Workspace& workspace, Buffer packed);
  static Task<> await_sending(std::shared_ptr<State> self, std::shared_ptr<Completion> completion,
                              Buffer bytes, std::size_t packed_bytes);
  void tell_all(Notice notice);

  // Receiving.
  static Task<> listen(std::shared_ptr<State> self, int source);
  static Task<> take_in(std::shared_ptr<State> self, Letter letter, Turn turn);
  Task<PackedChunk> fetch(const Letter& letter, Reader& reader);
  void keep(Turn turn, Label label, PackedChunk packed);
  // These need the mutex.
  [[nodiscard]] bool has_ended(int source) const;
  [[nodiscard]] bool is_complete() const;
  bool advance_cursor();

  Session& session_;
  Context& context_;
  CollectiveId id_;
  int partitions_;
  CompressionChoice compression_;

  mutable std::mutex mutex_;
  Signal changed_;
  std::vector<Source> sources_;
  std::size_t unsent_bytes_ = 0;
  std::size_t unsent_chunks_ = 0;
  int arriving_ = 0;  // Chunks that have a turn, and are not kept yet.
  std::optional<std::vector<DataType>> types_;
  std::map<Turn, Delivery> kept_;
  Turn cursor_{0, 0};
};

}  // namespace headrace::comm
