"""How long ranks wait for each other, and how much of a result moves at a time."""

# A rank that is silent for so long is lost: to the other ranks, and to the driver.
PEER_SILENCE_SECONDS = 10.0
DRIVER_SILENCE_SECONDS = 11.0
# The driver allows a call longer for what it has to carry or look at.
SLOWEST_BYTES_PER_SECOND = 10e6
SECONDS_PER_FILE = 0.01

START_SECONDS = 120.0
# With the silence before it, this ends a query within 30 s if the ranks cannot come back.
RESTART_SECONDS = 15.0
GOODBYE_SECONDS = 2.0
TURN_POLL_SECONDS = 0.002

REPLY_BYTES = 16 << 20
# Of the streamed rows that wait for their rank's turn. The rest go to disk.
BACKLOG_BYTES = 64 << 20
# Most of a Parquet file's identity is in its footer.
COMPARED_FILE_BYTES = 16 << 10
