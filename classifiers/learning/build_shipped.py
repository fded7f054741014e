"""Train the shipped model: `python -m classifiers.learning.build_shipped data/examples`."""

import argparse
from pathlib import Path

from classifiers.learning.fit import fit_weights
from classifiers.learning.model import Example, TrainingError
from classifiers.learning.model_file import save_model
from classifiers.learning.shipped import SHIPPED_FILE
from classifiers.verdict import CAUSES

THRESHOLD = 0.9
"""`benchmarks/shipped_model.py` shows what other thresholds find and excuse."""


def read_examples(folder: Path) -> list[Example]:
    """Return the examples, one error a line, in `real/*.txt` and `infra/CAUSE.txt`."""
    real_files = sorted(folder.glob("real/*.txt"))
    examples = [Example(line, "real") for file in real_files for line in _lines(file)]
    for file in sorted(folder.glob("infra/*.txt")):
        if file.stem not in CAUSES["infra"]:
            raise TrainingError(f"{file} is not named for an infra cause")
        examples += [Example(line, "infra", file.stem) for line in _lines(file)]
    if len({example.verdict for example in examples}) < 2:
        raise TrainingError(f"{folder} needs examples in both real/ and infra/")
    return examples


def _lines(file: Path) -> list[str]:
    lines = file.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("# ")]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the model that ships with the package.")
    parser.add_argument("examples", type=Path, help="the folder of examples")
    parser.add_argument("--out", type=Path, default=SHIPPED_FILE, help="the file to write")
    arguments = parser.parse_args()
    try:
        model = fit_weights(read_examples(arguments.examples), THRESHOLD)
    except TrainingError as error:
        parser.error(str(error))
    save_model(model, arguments.out)
    print(f"Wrote {arguments.out}: {len(model.weights):,} terms, threshold {model.threshold}")


if __name__ == "__main__":
    main()
