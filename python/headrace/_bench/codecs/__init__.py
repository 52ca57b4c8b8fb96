"""`headrace bench codecs`."""
