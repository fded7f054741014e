"""The lines with which `triage gate` ends.

They become part of a CI log, so they are worded not to read like an error or a test's result.
"""

from triage.core.safe_text import safe_line
from triage.local.gate import GateDecision, allowed_as
from triage.render import words

_MAX_REFUSED = 20


def render_gate(decision: GateDecision, status: int) -> str:
    covered = [
        f"{test}: quarantined until {entry.until}: {entry.reason}"
        + (f" ({entry.owner})" if entry.owner else "")
        for test, entry in decision.quarantined
    ]
    covered += (
        f"{test}: {allowed_as(verdict)}: {' '.join(words.reasons(verdict))}"
        for test, verdict in decision.allowed
    )
    covered = list(dict.fromkeys(covered))
    if decision.passes:
        lines = [f"let through {words.count(len(covered), 'test')}, so the status is 0", *covered]
    else:
        refused = list(dict.fromkeys(f"{name}: {why}" for name, why in decision.refused))
        lines = [f"let nothing through, so the status stays {status}", *decision.problems]
        lines += refused[:_MAX_REFUSED]
        if len(refused) > _MAX_REFUSED:
            lines.append(words.and_more(len(refused) - _MAX_REFUSED).strip())
        if covered:
            lines.append(
                f"{words.count(len(covered), 'test')} would otherwise have been let through"
            )
    return gate_lines(lines)


def gate_lines(lines: list[str]) -> str:
    # With this prefix, no text from the output can start a line as a workflow command.
    return "\n".join(f"triage gate: {safe_line(line, 1000)}" for line in lines)
