// Finders of successive matches in a text, which never overlap. Each has `next(TextSpan&)`, which
// gives the next match if there is one, and `rewind()`. Their tables are literals that the
// translator has compiled.
#pragma once

#include "headrace/compute/row/characters.hpp"
#include "headrace/compute/row/regex.hpp"

namespace headrace::row {

// An empty `part` is found between all characters.
struct LiteralMatcher {
  Text text;
  Text part;
  u32 from = 0;

  HR_DEVICE void rewind() { from = 0; }

  HR_DEVICE bool next(TextSpan& match) {
    const u32 start = next_occurrence(text, part, from);
    if (start == no_position) return false;
    match = {start, start + part.size};
    from = part.size > 0 ? match.end : character_after(text, start);
    return true;
  }

  [[nodiscard]] HR_DEVICE Value<Text> group(TextSpan match, u32 index) const {
    return {text_between(text, match.start, match.end), index == 0};
  }
};

// Leftmost-first matches of a regular expression, in linear time. An automaton first reads the text
// backwards; its state at each character says which steps of the pattern can still lead to a match
// from there. Going forwards, the most preferred such step is then always right, so nothing is
// tried twice and captures need no memory.
class RegexMatcher {
 public:
  // Longer texts keep their states in the arena.
  static constexpr u32 longest_local_text = 127;
  using LocalStates = u16[longest_local_text + 1];

  HR_DEVICE RegexMatcher(Text text, Text table)
      : text_(text), words_(reinterpret_cast<const u32*>(table.bytes)) {}

  // Call this first. False if the arena has run out.
  HR_DEVICE_NOINLINE bool read_backwards(Arena arena, LocalStates& local) {
    states_ = local;
    if (text_.size > longest_local_text) {
      u8* bytes = arena.take((u64{text_.size} + 2) * sizeof(u16));
      if (bytes == nullptr) return false;
      states_ = reinterpret_cast<u16*>(bytes + (reinterpret_cast<u64>(bytes) % sizeof(u16)));
    }
    const Automaton automaton(words_ + words_[automaton_at]);
    u32 state = states_[text_.size] = 0;
    for (u32 at = text_.size; at > 0;) {
      at = character_before(text_, at);
      const u32 c = code_point_at(text_, at);
      state = automaton.next(state, c < 0x80 ? c : automaton.column_beyond_ascii(c));
      states_[at] = static_cast<u16>(state);
    }
    return true;
  }

  HR_DEVICE void rewind() { last_end_ = no_position; }

  // An empty match right after another does not count.
  HR_DEVICE bool next(TextSpan& match) {
    u32 at = last_end_ == no_position ? 0 : last_end_;
    for (u32 before = side_before(at); at <= text_.size; at = character_after(text_, at)) {
      const u32* state = state_at(at);
      if ((state[starts_after] >> before & 1) != 0) {
        match = follow(at, 0);
        if (match.end != last_end_) {
          last_end_ = match.end;
          return true;
        }
      }
      before = state[side];
    }
    return false;
  }

  [[nodiscard]] HR_DEVICE Value<Text> group(TextSpan match, u32 index) const {
    if (index >= 32) return {};
    const TextSpan span = index == 0 ? match : follow(match.start, index);
    if (span.start == no_position) return {};
    return {text_between(text_, span.start, span.end), true};
  }

 private:
  // The table's first words. Records of the states follow.
  enum Header : u32 { automaton_at, choices_at, side_count, state_words, states_at };
  // A state's record: the kind of character that it stands before, as assertions see it; a bit for
  // each kind after which a match starts here; and a bit for each step that can succeed.
  enum State : u32 { side, starts_after, hopeful_steps };
  // For each step, and kinds before and after, `choices_at` points to a list of what may come next,
  // most preferred first. As a choice, step 0 ends the match; it is also where every match begins.
  enum Choice : u32 { step, opened_groups, closed_groups, choice_words };

  [[nodiscard]] HR_DEVICE const u32* state_at(u32 at) const {
    return words_ + states_at + (u64{states_[at]} * words_[state_words]);
  }

  // Both ends of the text are of one kind.
  [[nodiscard]] HR_DEVICE u32 side_before(u32 at) const {
    return state_at(at == 0 ? text_.size : character_before(text_, at))[side];
  }

  // The last capture of a group, in the match that starts at `at`.
  [[nodiscard]] HR_DEVICE_NOINLINE TextSpan follow(u32 at, u32 group) const {
    TextSpan span{no_position, no_position};
    const u32 sides = words_[side_count];
    for (u32 last = 0, before = side_before(at); at <= text_.size;
         at = character_after(text_, at)) {
      const u32* state = state_at(at);
      const u32* choice =
          words_ + words_[words_[choices_at] + (((last * sides) + before) * sides) + state[side]];
      // The state promises that one of them can succeed, and each list ends with step 0.
      while ((state[hopeful_steps + (choice[step] / 32)] >> (choice[step] % 32) & 1) == 0)
        choice += choice_words;
      if ((choice[opened_groups] >> group & 1) != 0) span.start = at;
      if ((choice[closed_groups] >> group & 1) != 0) span.end = at;
      last = choice[step];
      if (last == 0) break;
      before = state[side];
    }
    return span;
  }

  Text text_;
  const u32* words_;
  u16* states_ = nullptr;  // At each character's first byte, and at the end.
  u32 last_end_ = no_position;
};

// Any of many words, by Aho and Corasick's automaton. Its table holds:
//   u32 prefers_leftmost; u8 columns[256];
//   u32 states[][width];  // Depth, the longest word that ends here (size, index), then successors.
// A state is named by its place among the table's words.
class WordMatcher {
 public:
  HR_DEVICE WordMatcher(Text text, Text table) : text_(text), table_(table.bytes) {}

  HR_DEVICE void rewind() { from_ = 0; }
  [[nodiscard]] HR_DEVICE u32 word() const { return word_; }

  // The match that ends first, or else the first word among those that start first.
  HR_DEVICE bool next(TextSpan& match) {
    const auto* words = reinterpret_cast<const u32*>(table_);
    match.start = no_position;
    for (u32 at = from_, state = root; at < text_.size;) {
      state = words[state + table_[sizeof(u32) + text_.bytes[at++]] + successors];
      if (at - words[state + depth] > match.start) break;
      const u32 start = at - words[state + word_size];
      if (start == at || start > match.start ||
          (start == match.start && words[state + word_index] > word_))
        continue;
      match = {start, at};
      word_ = words[state + word_index];
      if (words[0] == 0) break;
    }
    if (match.start != no_position) from_ = match.end;
    return match.start != no_position;
  }

 private:
  static constexpr u32 root = 1 + (256 / sizeof(u32));
  enum State : u32 { depth, word_size, word_index, successors };

  Text text_;
  const u8* table_;
  u32 from_ = 0;
  u32 word_ = 0;
};

}  // namespace headrace::row
