"""Ends while queries of every kind that can outlive their call are still running."""

import asyncio

from common import is_busy, make_engine, rows, total, wait_until

engines = [make_engine() for _ in range(4)]
background = total(5000).collect(engine=engines[0], background=True)
unread = rows(5000).collect_batches(engine=engines[1])
partly_read = rows(5000).collect_batches(engine=engines[2])
next(partly_read)


async def start():
    return [total(5000).collect_async(engine=engines[3])]


pending = asyncio.run(start())
wait_until(lambda: is_busy(engines[0]) and is_busy(engines[3]))
print("leaving")
