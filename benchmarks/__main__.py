"""Run the benchmarks: every module here that has a ``main()``, or those that are named."""

import argparse
import importlib
import os
from pathlib import Path

# Idle BLAS threads spin, which would count as CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

topics = sorted(
    file.stem
    for file in Path(__file__).parent.glob("[!_]*.py")
    if "\ndef main(" in file.read_text(encoding="utf-8")
)
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("topic", nargs="*", help=f"any of: {', '.join(topics)}")
chosen = parser.parse_args().topic
if unknown := set(chosen) - set(topics):
    parser.error(f"no such topic: {', '.join(unknown)}. Choose from {', '.join(topics)}")
for topic in chosen or topics:
    importlib.import_module(f"benchmarks.{topic}").main()
