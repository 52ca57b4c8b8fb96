// A block turns a segment's links into matches. It stages the segment in shared memory, each warp
// chooses the matches of one piece, and the block then joins the pieces' lists into one.
#include "headrace/codec/common/match_chooser.hpp"

namespace headrace::codec {
namespace {

constexpr u32 pieces = tuning::chooser_threads / warp_lanes;
constexpr u32 piece_bytes = segment_bytes / pieces;
constexpr u32 piece_room = piece_bytes / hashed_bytes;

struct PieceList {
  Match first;
  Match last;
  u32 count;
  u32 skipped;  // 1 if its first match has become part of an earlier piece's last.
  u32 place;    // In the joined list.
};

struct ChooseMatches {
  using Args = MatchSearch;
  static constexpr u32 threads = tuning::chooser_threads;
  static constexpr int min_blocks = tuning::choosers_per_multiprocessor;
  struct Shared {
    Words4 bytes[(segment_bytes + StagedSegment::padding_bytes) / sizeof(Words4)];
    PieceList lists[pieces];
    u32 count;
  };

  static HR_DEVICE void run(const Args& search, Shared& shared) {
    if (!search.has_segment(block_index())) return;
    const SegmentSource source = search.lists.sources[block_index()];
    if (source.size <= hashed_bytes) return;
    Match* room = in_global_memory(search.room_of(block_index()));
    const StagedSegment segment = stage(source, shared);
    sync_block();
    const u32 count = MatchChooser(search, segment, own_piece(source, search.rules), room).run();
    sync_warp();
    if (lane_index() == 0) {
      const Match* own = room + warp_index() * piece_room;
      shared.lists[warp_index()] =
          count == 0 ? PieceList{} : PieceList{own[0], own[count - 1], count, 0, 0};
    }
    sync_block();
    if (thread_index() == 0) {
      shared.count = mend_cuts(shared.lists, room);
      search.lists.segments[block_index()].count = shared.count;
    }
    sync_block();
    close_gaps(shared, room);
  }

  static HR_DEVICE StagedSegment stage(const SegmentSource& source, Shared& shared) {
    const u32 skew = misalignment(source.bytes, sizeof(Words4));
    const auto* from = reinterpret_cast<const Words4*>(in_global_memory(source.bytes) - skew);
    const u32 count = divide_up<u32>(source.size + skew, sizeof(Words4));
    for (u32 i = thread_index(); i < count; i += threads) shared.bytes[i] = from[i];
    return {reinterpret_cast<const u32*>(shared.bytes), skew};
  }

  static HR_DEVICE Piece own_piece(const SegmentSource& source, const MatchRules& rules) {
    const auto less = [](u32 value, u32 part) { return value - lesser(value, part); };
    const u32 begin = warp_index() * piece_bytes;
    const u32 end = lesser(lesser(begin + piece_bytes, source.size),
                           less(source.rest_of_chunk, rules.end_literals));
    return {begin,
            lesser(less(end, rules.min_length - 1), less(source.rest_of_chunk, rules.end_margin)),
            end};
  }

  // Rejoins the matches that the end of a piece has cut, places the lists, and returns their total.
  static HR_DEVICE u32 mend_cuts(PieceList* lists, Match* room) {
    u32 total = 0;
    Match last{};
    u32 last_at = 0;
    for (u32 piece = 0; piece < pieces; ++piece) {
      PieceList& list = lists[piece];
      list.place = total;
      if (list.count == 0) continue;
      if (list.first.offset == last.offset && list.first.start == last.start + last.length) {
        last.length = static_cast<u16>(last.length + list.first.length);
        room[last_at] = last;
        list.skipped = 1;
      }
      if (list.count == list.skipped) continue;
      total += list.count - list.skipped;
      last = list.last;
      last_at = piece * piece_room + list.count - 1;
    }
    return total;
  }

  // Matches only move down, so a round may store once all its threads have loaded.
  static HR_DEVICE void close_gaps(const Shared& shared, Match* room) {
    constexpr u32 depth = 4;
    for (u32 first = shared.lists[0].count; first < shared.count; first += depth * threads) {
      Match held[depth] = {};
      HR_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        const u32 place = first + i * threads + thread_index();
        if (place >= shared.count) continue;
        u32 piece = 0;
        HR_UNROLL
        for (u32 step = pieces / 2; step > 0; step /= 2) {
          if (shared.lists[piece + step].place <= place) piece += step;
        }
        const PieceList& list = shared.lists[piece];
        held[i] = room[piece * piece_room + list.skipped + place - list.place];
      }
      sync_block();
      HR_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        const u32 place = first + i * threads + thread_index();
        if (place < shared.count) room[place] = held[i];
      }
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(choose_matches_kernel, ChooseMatches);

}  // namespace headrace::codec
