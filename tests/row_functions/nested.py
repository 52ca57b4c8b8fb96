"""Lists and structs."""

import polars as pl


def expressions():
    i, f, s = map(pl.col, "ifs")
    numbers, words = pl.concat_list(f, f), s.str.split(" ")
    record = pl.when("b").then(pl.struct("b", "w", "g", words))
    yield from [record == record, record.struct.field("w"), pl.int_ranges(i), i.is_in(i.implode())]
    yield from [numbers.list.sum(), numbers.list.mean(), numbers.list.std(), numbers.list.max()]
    yield from [numbers.list.contains(f), numbers.list.count_matches(1.0), numbers.list.sort()]
    yield from [words.list.get(i), words.list.slice(i), words.list.drop_nulls().list.join(s)]
    yield pl.concat_list(words, s)
