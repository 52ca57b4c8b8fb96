import polars as pl


def expressions():
    i, s = map(pl.col, "is")
    text = s.str
    yield from [s + s, text.pad_start(3), text.zfill(3), text.strip_chars(), text.strip_prefix(s)]
    yield from [text.to_uppercase(), text.to_lowercase(), text.to_titlecase(), text.reverse()]
    yield from [text.escape_regex(), text.encode("base64"), text.decode("hex").cast(pl.String)]
    if hasattr(text, "from_code_point"):
        yield i.str.from_code_point()
