"""Fuzzes one of ralph-ci's parsers with atheris: `python -m benchmarks.fuzz TARGET SECONDS`.

A fault is an exception other than the parser's own refusal, a broken promise, or an input that takes more than two
seconds of CPU. The run goes on after a fault, saves one input for each kind, and exits 1 if there was any.
`python -m benchmarks.fuzz TARGET FILE` plays a saved input again.
"""

import ast
import os
import random
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

import atheris

from benchmarks.fuzzing.mutation import mutated_json

PACKAGE = Path(__file__).parent.parent / "ralph_ci"
TARGETS = ("config", "markers", "check_output", "agent_streams", "journal", "locale_files")
SLOW_SECONDS = 2


def vocabulary(sources):
    """The short string literals of the parser's source: its keys, tags and event names."""
    files = [file for source in sources for file in sorted(PACKAGE.glob(source))]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return sorted(text for text in texts if 0 < len(text) < 30 and text.isascii() and text.count(" ") < 2)


class Campaign:
    def __init__(self, name, target, seconds, folder):
        self.name = name
        self.target = target
        self.seconds = seconds
        self.folder = folder
        self.deadline = time.monotonic() + seconds
        self.executions = 0
        self.faults = set()

    def try_one(self, data):
        self.executions += 1
        began = time.process_time()
        try:
            self.target.parse(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((frame for frame in reversed(frames) if str(PACKAGE) in frame.filename), frames[-1])
            self.record(f"{type(error).__name__} at {frame.filename}:{frame.lineno}", data)
        if time.process_time() - began > SLOW_SECONDS:
            self.record("slow", data)
        if time.monotonic() > self.deadline:
            self.finish()

    def record(self, fault, data):
        if fault not in self.faults:
            self.faults.add(fault)
            file = self.folder / f"fault-{len(self.faults)}"
            file.write_bytes(data)
            print(f"{fault}: {file}", flush=True)

    def finish(self):
        spent = f"{self.seconds} s ({time.process_time():.0f} s of CPU)"
        print(f"{self.name}: {self.executions:,} executions in {spent}, {len(self.faults)} faults", flush=True)
        os._exit(bool(self.faults))  # libFuzzer would take SystemExit for a crash


def fuzz(name, seconds):
    with atheris.instrument_imports(include=["ralph_ci"]):
        target = import_module(f"benchmarks.fuzzing.{name}")
        for seed in target.SEEDS:  # so that the modules which load late are instrumented too
            target.parse(seed)
    folder = Path(tempfile.mkdtemp(prefix=f"ralph-ci-fuzz-{name}-"))
    corpus = folder / "corpus"
    dictionary = folder / "dictionary"
    words = vocabulary(target.SOURCES)
    corpus.mkdir()
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    dictionary.write_text("".join('"' + "".join(f"\\x{ord(sign):02x}" for sign in word) + '"\n' for word in words))

    def mutate(data, max_size, seed):
        mutated = None
        if seed % 2:
            mutated = mutated_json(data, words, random.Random(seed))
        return (mutated or atheris.Mutate(data, max_size))[:max_size]

    flags = [f"-dict={dictionary}", f"-artifact_prefix={folder}/", "-max_len=8192", "-timeout=300", "-verbosity=0"]
    campaign = Campaign(name, target, seconds, folder)
    atheris.Setup([sys.argv[0], str(corpus), *flags], campaign.try_one, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    if len(sys.argv) != 3 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTARGET is one of {', '.join(TARGETS)}.")
    name, argument = sys.argv[1:]
    if argument.isdecimal():
        fuzz(name, int(argument))
    else:
        import_module(f"benchmarks.fuzzing.{name}").parse(Path(argument).read_bytes())


if __name__ == "__main__":
    main()
