"""Joins C++ files into few translation units, since most of a file's cost is its headers.

Files keep their private names: two that might see each other's stay apart. That is judged from the
text, so callers also split a unit that does not compile.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "cpp"

_NOT_CODE = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|R"(\w*)\([\s\S]*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'"""
)
_UNQUALIFIED_NAME = re.compile(r"(?<![\w.])(?<!->)(?<!::)[A-Za-z_]\w*")
_TYPE = re.compile(r"(?:enum class|enum|struct|class|union|concept|#define) (\w+)(?![\w:])")
_FUNCTION_OR_VALUE = re.compile(r"[^(={;]*?[ *&>](\w+)(?:[({\[;]| =)|using [\w:]+::(\w+);")
_USING_DIRECTIVE = re.compile(r"^using namespace (?!.*literals)", re.MULTILINE)
_PRIVATE_ANYWHERE = ("static ", "constexpr ", "using ", "struct ", "class ", "enum ", "#define ")


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = path.read_text()
        if path.name.endswith(".cu.cpp"):  # It only includes a kernel file.
            text = (SOURCES / text.split('"')[1]).read_text()
        self.names = set(_UNQUALIFIED_NAME.findall(_NOT_CODE.sub(" ", text)))
        self.namespaces = {""}
        self.opens_a_namespace = bool(_USING_DIRECTIVE.search(text))
        self.defined: set[tuple[str, str]] = set()
        self.private: set[tuple[str, str]] = set()
        for scopes, line in _outermost_lines(text):
            namespace = "".join(f"{scope}::" for scope in scopes if scope)
            self.namespaces.add(namespace)
            declared = _TYPE.match(line) or _FUNCTION_OR_VALUE.match(line)
            if declared is None:
                continue
            name = (namespace, declared[1] or declared[2])
            self.defined.add(name)
            if "" in scopes or line.startswith(_PRIVATE_ANYWHERE):
                self.private.add(name)

    def may_be_seen_by(self, later: "Source") -> bool:
        if self.opens_a_namespace or self.defined & later.defined:
            return True
        return any(
            name in later.names and any(inner.startswith(namespace) for inner in later.namespaces)
            for namespace, name in self.private
        )


def _outermost_lines(text: str) -> Iterator[tuple[list[str], str]]:
    """Lines that clang-format does not indent, each with its namespaces; the unnamed one is ""."""
    scopes: list[str] = []
    for line in text.splitlines():
        if opened := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
            scopes = [*scopes, opened[1]]
        elif line.startswith("}  // namespace"):
            scopes = scopes[:-1]
        elif re.match(r"\w|#define|\[\[", line) and not line.startswith("template"):
            yield scopes, re.sub(r"<.*>(?= \w)", "", line)


def units(paths: Iterable[Path]) -> list[list[Path]]:
    found: list[list[Source]] = []
    for source in map(Source, paths):
        if not any(_insert(unit, source) for unit in found):
            found.append([source])
    return [[source.path for source in unit] for unit in found]


def _insert(unit: list[Source], source: Source) -> bool:
    """Puts it before the first file whose names it might see, unless later ones might see its."""
    place = next((i for i, other in enumerate(unit) if other.may_be_seen_by(source)), len(unit))
    if any(map(source.may_be_seen_by, unit[place:])):
        return False
    unit.insert(place, source)
    return True


def halves(unit: list[Path]) -> tuple[list[Path], list[Path]]:
    return unit[: len(unit) // 2], unit[len(unit) // 2 :]


def write(unit: list[Path], path: Path) -> Path:
    path.write_text("".join(f'#include "{file}"  // NOLINT(*-include)\n' for file in unit))
    return path
