"""Expressions that between them call every row function. Each module has `expressions()`.

They are given the columns b (Boolean), i (Int64), w (Int128), f (Float64), g (Float32), d and e
(narrow and wide Decimals), t (Datetime) and s (String).
"""

import importlib
import pkgutil


def by_area():
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return [importlib.import_module(f"{__name__}.{name}").expressions() for name in names]
