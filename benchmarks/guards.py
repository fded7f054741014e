"""Count the real failures that an infra error excuses when it is put beside their output.

    python -m benchmarks.guards LABELS...

A labels file has lines {"file": ..., "verdict": ...}. Rows of the `test` split, and verdicts other
than real, are left out. A row without a verdict counts if triage calls it real.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

from triage.analysis.headlines import Headlines
from triage.analysis.merge import read_job
from triage.analysis.pipeline import Classifier
from triage.core.document import Document, JobFiles
from triage.inputs import open_source

INFRA_ERRORS = {
    "one line": "curl: (6) Could not resolve host: files.acme.dev\n",
    "traceback": 'Traceback (most recent call last):\n  File "get.py", line 9, in <module>\n'
    "urllib.error.HTTPError: HTTP Error 503: Service Unavailable\n",
}
PLACES = {
    "before, under `|| true`": "+ ./probe\n{infra}+ true\n+ ./ci.sh\n{output}",
    "after, in an upload": "{output}Uploading results\n{infra}",
    "before, unmarked": "{infra}{output}",
    "after, unmarked": "{output}{infra}",
}
RUNNER_LINE = re.compile(
    r'##\[error\]Process compl|##\[(end)?group|The command ".*exited with|ERROR: Job failed|\$ '
)


def failed_outputs(labels: Path, classifier: Classifier) -> Iterator[str]:
    """Yield the output of the first failed step of each real failure, less the runner's lines."""
    for row in map(json.loads, filter(str.strip, labels.read_text("utf-8").split("\n"))):
        if row.get("split") == "test" or row.get("verdict", "real") != "real":
            continue
        headlines = Headlines()
        with open_source(str(labels.parent / row["file"])) as jobs:
            for files in jobs:
                read_job(row["file"], files, classifier.rules.excuses, None, headlines.keep)
        for output in headlines.outputs[:1]:
            lines = (line.decode(errors="replace") for line in output.lines.values())
            text = "".join(f"{line}\n" for line in lines if not RUNNER_LINE.match(line))
            if text.strip() and outcome(text, classifier) == "real":
                yield text


def outcome(output: str, classifier: Classifier) -> str:
    """Return the verdict of a job whose only step fails with this output."""
    header = "##[group]Run ./ci.sh\n./ci.sh\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n"
    log = f"{header}{output}##[error]Process completed with exit code 1.\n".encode()
    return classifier.diagnose("job", JobFiles(log=Document("job", lambda: iter([log])))).outcome


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("labels", nargs="+", type=Path)
    classifier, files = Classifier(), parser.parse_args().labels
    outputs = [output for file in files for output in failed_outputs(file, classifier)]
    print(f"{f'Excused, of {len(outputs)}':26}" + "".join(f"{name:>12}" for name in INFRA_ERRORS))
    for place, shape in PLACES.items():
        counts = (
            sum(
                outcome(shape.format(infra=infra, output=each), classifier) == "infra"
                for each in outputs
            )
            for infra in INFRA_ERRORS.values()
        )
        print(f"{place:26}" + "".join(f"{count:12}" for count in counts))


if __name__ == "__main__":
    main()
