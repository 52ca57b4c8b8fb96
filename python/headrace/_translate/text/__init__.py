"""What the translators of strings compile into literals: Unicode tables, word sets and formats."""
