"""Turns Polars' optimised IR into the engine's plan.

Translation is by allow-list: an unknown node, option, type or IR version is refused, never guessed.
"""

from headrace._translate.tree import Split, Translation, Untranslatable, split, translate

__all__ = ["Split", "Translation", "Untranslatable", "split", "translate"]
