#include "headrace/comm/courier/messages.hpp"

#include <new>

#include "headrace/comm/communicator.hpp"
#include "headrace/device/error_types.hpp"

namespace headrace::comm {
namespace {

constexpr std::size_t most_failure_bytes = std::size_t{1} << 20;

Failure failure_of(const std::exception_ptr& thrown) {
  using Type = Failure::Type;
  try {
    std::rethrow_exception(thrown);
  } catch (const DeviceFull& error) {
    return {Type::device_full, error.kind(), error.what()};
  } catch (const RankLost& error) {
    return {Type::rank_lost, error.kind(), error.what()};
  } catch (const Error& error) {
    return {Type::plain, error.kind(), error.what()};
  } catch (const std::bad_alloc&) {
    return {Type::plain, ErrorKind::out_of_memory, "host memory ran out"};
  } catch (const std::exception& error) {
    return {Type::plain, ErrorKind::internal, error.what()};
  } catch (...) {
    return {Type::plain, ErrorKind::internal, "an unknown error"};
  }
}

}  // namespace

Failure Failure::of(const std::exception_ptr& error, int rank) {
  Failure failure = failure_of(error);
  failure.message = join_text("rank ", rank, ": ", failure.message.substr(0, most_failure_bytes));
  return failure;
}

Failure Failure::read(Reader& reader) {
  return {reader.take_up_to(Type::rank_lost), reader.take_up_to(ErrorKind::schema),
          reader.take_text()};
}

std::exception_ptr Failure::error() const {
  switch (type) {
    case Type::device_full: return std::make_exception_ptr(DeviceFull(message));
    case Type::rank_lost: return std::make_exception_ptr(RankLost(message));
    case Type::plain: break;
  }
  return std::make_exception_ptr(Error(kind, message));
}

}  // namespace headrace::comm
