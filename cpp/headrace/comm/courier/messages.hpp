// The bodies of the messages between couriers. Each starts with its `Subject` and its query.
#pragma once

#include <exception>

#include "headrace/comm/wire.hpp"

namespace headrace::comm {

enum class Subject : u8 {
  letter,    // A `CollectiveId`, a ticket, the payload's and a piece's size, and the header.
  pull,      // A `Pull`: the receiver is ready for one piece of a payload.
  release,   // A ticket, and whether its payload was fetched.
  abort,     // A `Failure`.
  left,      // The sender has ended the query, and says no more about it.
  question,  // A wave's number: does the receiver stand still?
  answer,    // That number, and a `Stillness`.
};

struct Pull {
  u64 ticket;
  u64 offset;
  u32 bytes;
  u32 tag;
};

// An error as it travels.
struct Failure {
  enum class Type : u8 { plain, device_full, rank_lost };
  Type type;
  ErrorKind kind;
  Bytes message;

  static Failure of(const std::exception_ptr& error, int rank);
  static Failure read(Reader& reader);
  [[nodiscard]] Bytes bytes() const { return encode(type, kind, message); }
  [[nodiscard]] std::exception_ptr error() const;
};

}  // namespace headrace::comm
