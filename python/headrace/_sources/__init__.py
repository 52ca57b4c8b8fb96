"""Python sources, whose batches stream into a running query."""
