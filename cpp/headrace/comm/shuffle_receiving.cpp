// A shuffle's way in: fetching, checking, keeping and handing out chunks.
#include <algorithm>

#include "headrace/comm/parcel/parcel.hpp"
#include "headrace/comm/shuffle_state.hpp"
#include "headrace/comm/tuning.hpp"

namespace headrace::comm {

Task<> Shuffle::State::listen(std::shared_ptr<State> self, int source) {
  Session& session = self->session_;
  Source& state = self->sources_[source];
  const Source& own = self->sources_[session.rank()];
  for (;;) {
    std::optional<Letter> letter =
        co_await session.mailbox().receive(self->context_, source, self->id_);
    const Notice notice =
        letter ? Reader(letter->header, source).take_up_to(Notice::unfinished) : Notice::unfinished;
    std::unique_lock lock(self->mutex_);
    if (notice == Notice::abandoned) {
      state.has_abandoned = true;
      continue;
    }
    if (notice != Notice::chunk) {
      state.last_word = notice;
      self->changed_.notify_all();
      co_return;
    }
    while (self->arriving_ >= tuning::chunks_arriving && !self->context_.failed()) {
      co_await self->changed_.wait(lock);
    }
    if (own.has_abandoned) {
      session.decline(*letter);
      continue;
    }
    ++self->arriving_;
    self->context_.spawn(take_in(self, std::move(*letter), {source, state.announced++}));
  }
}

Task<> Shuffle::State::take_in(std::shared_ptr<State> self, Letter letter, Turn turn) {
  Reader reader(letter.header, letter.source);
  reader.take<Notice>();
  const Label label{reader.take<int>(), reader.take<u64>()};
  reader.require(label.partition >= 0 && label.partition < self->partitions_ &&
                     self->owner(label.partition) == self->session_.rank(),
                 "its partition is not this rank's");
  PackedChunk packed = co_await self->fetch(letter, reader);
  self->session_.count(self->id_, {0, packed.data.size(), 0});
  self->keep(turn, label, std::move(packed));
}

Task<PackedChunk> Shuffle::State::fetch(const Letter& letter, Reader& reader) {
  std::size_t bytes = 0;
  PackedChunk packed{take_layout(reader, bytes), {}};
  WireForm form{{}, take_slices(reader, bytes, letter.payload_bytes)};
  reader.finish();

  Workspace workspace = context_.workspace();
  co_await context_.reserve(workspace, reserved_size(letter.payload_bytes) + checking_reservation +
                                           expansion_reservation(form.slice_sizes, bytes));
  form.bytes = workspace.allocate(letter.payload_bytes);
  co_await context_.finish(workspace);
  Payload target{form.bytes, Place::device};
  co_await session_.fetch(letter, std::move(target));
  packed.data = co_await expand(context_, workspace, form, bytes, letter.source);
  co_await check_contents(context_, workspace, packed, letter.source);
  co_return packed;
}

void Shuffle::State::keep(Turn turn, Label label, PackedChunk packed) {
  std::vector<DataType> types;
  types.reserve(packed.layout.columns.size());
  for (const PackedLayout::Node& node : packed.layout.columns) types.push_back(node.type);
  const std::size_t bytes = packed.data.size();
  Delivery delivery{label.partition, turn.first, label.sequence, bytes,
                    Spillable(context_, std::move(packed))};
  const std::lock_guard lock(mutex_);
  if (!types_) types_ = types;
  Reader({}, turn.first).require(types == *types_, "its types are not those of earlier chunks");
  if (!sources_[session_.rank()].has_abandoned) kept_.emplace(turn, std::move(delivery));
  --arriving_;
  changed_.notify_all();
}

bool Shuffle::State::has_ended(int source) const {
  if (sources_[source].last_word == Notice::unfinished) {
    fail(ErrorKind::internal, "rank ", source, " did not finish the shuffle in step ", id_.step,
         " of operator ", id_.operator_id, "; all ranks must run the same query");
  }
  return sources_[source].last_word.has_value();
}

bool Shuffle::State::is_complete() const {
  for (int source = 0; source < session_.size(); ++source) {
    if (!has_ended(source)) return false;
  }
  return arriving_ == 0;
}

// False once it has passed the last rank's last chunk.
bool Shuffle::State::advance_cursor() {
  for (; cursor_.first < session_.size(); cursor_ = {cursor_.first + 1, 0}) {
    const int source = cursor_.first;
    if (cursor_.second < sources_[source].announced || !has_ended(source)) return true;
  }
  return false;
}

Task<std::optional<Delivery>> Shuffle::State::next(bool in_order) {
  std::unique_lock lock(mutex_);
  for (;;) {
    context_.throw_if_failed();
    if (sources_[session_.rank()].has_abandoned) co_return std::nullopt;
    if (in_order ? !advance_cursor() : kept_.empty() && is_complete()) co_return std::nullopt;
    const auto found = in_order ? kept_.find(cursor_) : kept_.begin();
    if (found != kept_.end()) {
      cursor_.second += in_order;
      co_return std::move(kept_.extract(found).mapped());
    }
    co_await changed_.wait(lock);
  }
}

Task<> Shuffle::State::wait() {
  std::unique_lock lock(mutex_);
  while (!context_.failed() && !sources_[session_.rank()].has_abandoned && !is_complete()) {
    co_await changed_.wait(lock);
  }
  context_.throw_if_failed();
}

std::vector<Delivery> Shuffle::State::extract(int partition) {
  std::vector<Delivery> found;
  const std::lock_guard lock(mutex_);
  for (auto entry = kept_.begin(); entry != kept_.end();) {
    const auto current = entry++;
    if (current->second.partition == partition) {
      found.push_back(std::move(kept_.extract(current).mapped()));
    }
  }
  std::ranges::stable_sort(
      found, {}, [](const Delivery& each) { return std::pair(each.source, each.sequence); });
  return found;
}

void Shuffle::State::abandon() {
  std::map<Turn, Delivery> dropped;
  const std::lock_guard lock(mutex_);
  if (std::exchange(sources_[session_.rank()].has_abandoned, true)) return;
  dropped.swap(kept_);
  tell_all(Notice::abandoned);
  changed_.notify_all();
}

}  // namespace headrace::comm
