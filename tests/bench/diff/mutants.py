"""One-token changes to a program's source."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from subprocess import CalledProcessError

from programs import Build

SWAPS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "+": "-", "-": "+",
         "&&": "||", "||": "&&", "+=": "-=", "-=": "+=", "<<": ">>", ">>": "<<", "|": "&"}
TOKEN = re.compile(r"(?<= )(?:<<|>>|&&|\|\||[<>=!+-]=|[<>+|-])(?= )|(?<![\w.])(?:[1-9]\d*|0)(?![\w.])")
NOT_CODE = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|^\s*#[^\n]*', re.S | re.M)


@dataclass
class Mutant:
    source: Path
    start: int
    old: str
    new: str
    changed: frozenset = frozenset()  # The symbols whose code it changes.

    def __str__(self):
        text = self.source.read_text("latin-1")
        line = text.count("\n", 0, self.start)
        return f"{self.source.name}:{line + 1}: {self.old} to {self.new} in {text.split(chr(10))[line].strip()}"


def write_changed(build: Build, source: Path, mutants, label: str) -> Path:
    text = source.read_text("latin-1")
    for mutant in sorted(mutants, key=lambda each: -each.start):
        text = text[: mutant.start] + mutant.new + text[mutant.start + len(mutant.old) :]
    copy = build.folder / label / source.name
    copy.parent.mkdir(exist_ok=True)
    copy.write_text(text, "latin-1")
    return copy


def code_of(build: Build, source: Path, mutants, label: str):
    """Each function's assembly, without the numbers of its labels."""
    copy = write_changed(build, source, mutants, label)
    build.compile(copy, copy.with_suffix(".s"), source.parent, "-S")
    text = re.sub(r"#.*|(?<![\w])L[A-Za-z_.$]*[\d_.]+", "", copy.with_suffix(".s").read_text("latin-1"))
    parts = re.split(r"^(_[\w@.]+):", text, flags=re.M)
    bodies = (re.sub(r"^\s*\..*", "", body, flags=re.M).split() for body in parts[2::2])
    return dict(zip(parts[1::2], bodies))


def choose(build: Build, symbols: set, count: int):
    """Changes to the code of `symbols`, at most one to a function. Some may not alter behaviour."""
    candidates = []
    for source in build.sources:
        code = NOT_CODE.sub(lambda match: " " * len(match[0]), source.read_text("latin-1"))
        for match in TOKEN.finditer(code):
            line = code[code.rfind("\n", 0, match.start()) + 1 : code.find("\n", match.start())]
            # Most numbers are in tables, which are no code.
            if re.search(r"[;(]", line) and line[0].isspace():
                candidates.append(Mutant(source, match.start(), match[0], SWAPS.get(match[0]) or str(int(match[0]) + 1)))
    random.Random(1).shuffle(candidates)
    unchanged = {}

    def measure(numbered):
        number, mutant = numbered
        label = f"try{number % 16}"
        if mutant.source not in unchanged:
            unchanged[mutant.source] = code_of(build, mutant.source, [], label)
        try:
            code = code_of(build, mutant.source, [mutant], label)
        except CalledProcessError:
            return mutant
        mutant.changed = frozenset(name for name, body in code.items() if body != unchanged[mutant.source].get(name))
        return mutant

    chosen, taken = [], set()
    with ThreadPoolExecutor(2) as pool:
        while len(chosen) < count and candidates:
            batch, candidates = candidates[:16], candidates[16:]
            for mutant in pool.map(measure, enumerate(batch)):
                if mutant.changed & symbols and not mutant.changed & taken:
                    chosen.append(mutant)
                    taken |= mutant.changed
    return chosen[:count]


def build_with(build: Build, mutants, label: str) -> Path:
    objects = dict(zip(build.sources, build.objects))
    for source in {mutant.source for mutant in mutants}:
        copy = write_changed(build, source, [each for each in mutants if each.source == source], label)
        objects[source] = copy.with_suffix(".o")
        build.compile(copy, objects[source], source.parent)
    dll = build.folder / label / build.dll.name
    build.link(objects.values(), dll)
    return dll
