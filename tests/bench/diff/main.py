"""The benchmark of `doppel diff`. docs/performance.md explains it."""

import argparse
import json
import pickle
import resource
import subprocess
import time
from collections import Counter
from pathlib import Path

import mutants
from programs import PROGRAMS, Build

MUTANTS_A_BUILD = 23


def diff(doppel: Path, original: Build, rebuilt: Path, symbols: set):
    """The answers for the program's own functions, by symbol."""
    ran = subprocess.run([doppel, "diff", original.dll, rebuilt, "--json"], capture_output=True, text=True)
    answers = json.loads(ran.stdout)["routines"]
    return {each["rebuilt_symbol"]: each for each in answers if each["rebuilt_symbol"] in symbols}


def callees_run(answer, names):
    lines = Path(answer["divergence"]["file"]).read_text().splitlines()
    return {names.get(line.removeprefix("runs = ")) for line in lines if line.startswith("runs = ")}


def count_mutants(doppel, original, rebuilt, baseline, count, totals):
    sound = {symbol for symbol, answer in baseline.items() if answer["verdict"] != "diverge"}
    kept = rebuilt.folder / f"mutants-{count}.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps(mutants.choose(rebuilt, sound, count)))
    chosen = pickle.loads(kept.read_bytes())
    for first in range(0, len(chosen), MUTANTS_A_BUILD):
        batch = chosen[first : first + MUTANTS_A_BUILD]
        dll = rebuilt.folder / f"batch{count}-{first}" / rebuilt.dll.name
        if not dll.exists():
            mutants.build_with(rebuilt, batch, dll.parent.name)
        answers = diff(doppel, original, dll, set(baseline))
        names = {answer["name"]: symbol for symbol, answer in answers.items()}
        # With the functions that had to run inside it, since the original may have inlined them.
        blamed = {symbol: {symbol} | callees_run(answer, names) for symbol, answer in answers.items()
                  if answer["verdict"] == "diverge" and symbol in sound}
        for mutant in batch:
            verdicts = {answers[symbol]["verdict"] for symbol in mutant.changed if symbol in answers}
            is_caught = any(mutant.changed & code for code in blamed.values())
            fate = "caught" if is_caught else "agree" if verdicts == {"agree"} else "inconclusive"
            totals[f"mutants {fate}"] += 1
            if not is_caught:
                print(f"  {fate}: {mutant}")
        changed = set().union(*(mutant.changed for mutant in batch))
        for symbol, code in blamed.items():
            totals["blamed rightly" if code & changed else "blamed wrongly"] += 1
            if not code & changed:
                print(f"  blamed wrongly: {answers[symbol]['name']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("doppel", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tuned", action="store_true", help="the half that doppel was tuned to")
    parser.add_argument("--mutants", type=int, default=67, help="for each program")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    totals = Counter()
    for program in (each for each in PROGRAMS if each.tuned == options.tuned):
        original, rebuilt = (Build(options.work.resolve(), program, way).make() for way in (program.original, program.rebuilt))
        start = time.monotonic()
        answers = diff(options.doppel, original, rebuilt.dll, rebuilt.functions())
        counts = Counter(answer["verdict"] for answer in answers.values())
        counts.update(functions=len(answers), seconds=round(time.monotonic() - start, 1))
        for answer in answers.values():
            counts.update({key: answer["coverage"][key] for key in ("instructions", "instructions_covered")})
        print(program.name, dict(counts))
        for answer in answers.values():
            if found := answer.get("divergence"):
                print(f"  diverges: {answer['name']}: {found['name']} {found['cause']}")
        totals.update(counts)
        if options.mutants > 0:
            count_mutants(options.doppel, original, rebuilt, answers, options.mutants, totals)
    print("all", dict(totals))
    print("largest process:", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024, "MiB")


main()
