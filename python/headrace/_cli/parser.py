"""An argument parser that suggests the option that a mistyped one should have been."""

from __future__ import annotations

import argparse
from typing import Any

from headrace._option_names import suggestion


class Parser(argparse.ArgumentParser):
    """Each command's parser is one too, and it alone knows that command's options."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, unknown = super().parse_known_args(args, namespace)
        for argument in unknown:
            if hint := suggestion(argument.partition("=")[0], self._option_string_actions):
                self.error(f"unrecognized argument {argument}{hint}")
        return parsed, unknown
