"""Steps and output that several pipelines have."""

from tests.support import action


def checkout(project):
    return action(
        "actions/checkout@v4",
        f"Syncing repository: acme/{project}\n"
        f"Working directory is '/home/runner/work/{project}/{project}'",
    )


def upload(name):
    return action("actions/upload-artifact@v4", f"Artifact {name} has been successfully uploaded!")


def installed(packages):
    return "Successfully installed " + " ".join(f"{n}-{v}" for n, v in packages.items())


def pip_list(packages):
    rows = [("Package", "Version"), ("-" * 24, "-" * 12), *packages.items()]
    return lines(*(f"{name:24} {version}" for name, version in rows))


def python_error(error, *frames):
    """Each frame is a file, a line, a function and its source."""
    stack = (f'  File "{f}", line {n}, in {name}\n    {source}' for f, n, name, source in frames)
    return lines("Traceback (most recent call last):", *stack, error)


def lines(*parts):
    return "\n".join(parts)


def unfolded(body):
    """What a reader sees without a click."""
    return body.partition("<details>")[0]
