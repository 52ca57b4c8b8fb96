import polars as pl


def expressions():
    text = pl.col("s").str
    for pattern in ["a", "a+"]:
        yield from [text.find(pattern), text.count_matches(pattern), text.replace(pattern, "b")]
    yield from [text.extract("(a)"), text.contains_any(["a"]), text.replace_many({"a": "b"})]
    yield text.extract_all("a")
