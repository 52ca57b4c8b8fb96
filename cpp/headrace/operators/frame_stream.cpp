#include "headrace/operators/frame_stream.hpp"

#include <utility>

#include "headrace/device/error.hpp"

namespace headrace {

Task<const FrameStream::Batch*> FrameStream::next(Context& context) {
  std::unique_lock lock(mutex_);
  expect(state_ != State::waiting, "a stream of frames has one reader");
  Signal& changed = changed_ ? *changed_ : changed_.emplace(context.runtime());
  if (state_ == State::offered) {
    state_ = State::waiting;
    doorbell_.ring();
  }
  while (state_ == State::waiting && !is_closed_) co_await changed.wait(lock);
  context.throw_if_failed();
  if (state_ == State::failed) headrace::fail(ErrorKind::compute, "a Python source failed");
  if (state_ == State::waiting) headrace::fail(ErrorKind::cancelled, "the query was cancelled");
  co_return state_ == State::offered&& batch_ ? &*batch_ : nullptr;
}

bool FrameStream::is_closed() {
  const std::lock_guard lock(mutex_);
  return is_closed_;
}

void FrameStream::offer(Batch batch) {
  std::optional<Batch> spare(std::move(batch));  // Dropped after the lock is released.
  {
    const std::lock_guard lock(mutex_);
    if (state_ != State::waiting) return;
    batch_.swap(spare);
  }
  answer(State::offered);
}

void FrameStream::answer(State state) {
  const std::lock_guard lock(mutex_);
  state_ = state;
  if (changed_) changed_->notify_all();
}

void FrameStream::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  if (changed_) changed_->notify_all();
  doorbell_.ring();
}

}  // namespace headrace
