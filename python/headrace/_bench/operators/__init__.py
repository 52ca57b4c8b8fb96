"""`headrace bench operators`."""
