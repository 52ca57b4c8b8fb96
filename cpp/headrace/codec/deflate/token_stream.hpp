// Deals a segment's tokens out to the lanes of a warp, up to 32 in a round.
//
// Each lane counts the tokens of one of the next matches and of the literals before it. A prefix
// sum then tells every lane in which of those sequences its own token lies.
#pragma once

#include "headrace/codec/common/matches.hpp"
#include "headrace/codec/deflate/format.hpp"
#include "headrace/codec/deflate/warp_steps.hpp"

namespace headrace::codec::deflate {

struct Token {
  bool exists;
  Coded first;   // A literal, a length or the end of the block.
  u32 distance;  // 0 unless it is a match.
};

class TokenStream {
 public:
  HR_DEVICE TokenStream(const SegmentSource& source, const SegmentMatches& matches, Dialect dialect)
      : bytes_(in_global_memory(source.bytes)),
        size_(source.size),
        matches_(in_global_memory(matches.matches)),
        match_count_(matches.count),
        dialect_(dialect) {}

  [[nodiscard]] HR_DEVICE bool has_ended() const { return position_ > size_; }

  // The lanes in `takers`, of which there is at least one, get the next tokens in order.
  HR_DEVICE Token next(u32 takers) {
    const u32 rank = count_ones(takers & lanes_below());
    const bool takes = (takers >> lane_index() & 1) != 0;
    if (next_match_ == match_count_) {
      const u32 at = position_ + rank;
      position_ += count_ones(takers);
      return {takes && at <= size_, literal_at(at), 0};
    }

    const Sequence own = sequence(next_match_ + lane_index());
    const BlockSum<u32> tokens = warp_prefix(own.tokens);
    const u32 firsts = warp_xor(own.tokens != 0 && tokens.before < 32 ? 1U << tokens.before : 0);
    const u32 owner = count_ones(firsts & ((2U << rank) - 1)) - 1;
    const u32 at = shuffle_word(own.begin - tokens.before, owner) + rank;
    const u32 match_start = shuffle_word(own.match_start, owner);
    const u32 match = shuffle_word(own.length << 16 | own.distance, owner);
    const u32 length = match >> 16;

    Token token{takes && rank < tokens.total, {}, 0};
    u32 end = at + 1;
    u32 finished = owner;
    if (at < match_start || length == 0) {
      token.first = literal_at(at);
    } else {
      const u32 piece = at - match_start;
      const u32 from = piece_start(piece, length);
      const u32 to = (piece + 1) * longest() >= length ? length : piece_start(piece + 1, length);
      token.first = code_length(to - from, dialect_);
      token.distance = low_bits(match, 16);
      end = match_start + to;
      finished += to == length ? 1 : 0;
    }
    const u32 progress = shuffle_word(end << 8 | finished, highest_bit(takers));
    position_ = progress >> 8;
    next_match_ += low_bits(progress, 8);
    return token;
  }

 private:
  // The last has no match, but ends the block.
  struct Sequence {
    u32 begin;
    u32 match_start;
    u32 length;
    u32 distance;
    u32 tokens;
  };

  [[nodiscard]] HR_DEVICE u32 longest() const {
    return dialect_ == Dialect::deflate ? max_deflate_match : segment_bytes;
  }

  // The last piece of a split match is kept long enough.
  [[nodiscard]] HR_DEVICE u32 piece_start(u32 piece, u32 length) const {
    return lesser(piece * longest(), length - min_match);
  }

  [[nodiscard]] HR_DEVICE Coded literal_at(u32 at) const {
    return {at < size_ ? bytes_[at] : end_of_block, 0, 0};
  }

  // What remains of it from the current position on.
  [[nodiscard]] HR_DEVICE Sequence sequence(u32 index) const {
    if (index > match_count_) return {};
    const Match before = matches_[greater(index, 1U) - 1];
    const Match match = matches_[lesser(index, match_count_ - 1)];
    const u32 begin = index == next_match_ ? position_ : before.start + before.length;
    if (index == match_count_) return {begin, size_, 0, 0, size_ + 1 - begin};
    const u32 start = greater<u32>(match.start, begin);
    const u32 length = match.start + match.length - start;
    const u32 pieces = dialect_ == Dialect::deflate ? divide_up(length, max_deflate_match) : 1;
    return {begin, start, length, match.offset, start - begin + pieces};
  }

  const u8* bytes_;
  u32 size_;
  const Match* matches_;
  u32 match_count_;
  Dialect dialect_;
  u32 position_ = 0;
  u32 next_match_ = 0;  // The first that ends after the position.
};

}  // namespace headrace::codec::deflate
