"""Phrases, common to many tools, that tell an error apart from warnings and secondary errors."""

import re
from functools import lru_cache

from triage.core.failure import Failure
from triage.core.patterns import Phrases

_MESSAGE_HEAD, _MESSAGE_TAIL = 25, 15
_NAMES_A_PROCESS = re.compile(r"(?i)exit|return ?code|non-?zero|process|command|script|\.(py|sh)\b")
_CHECKS_EXIT_CODE = re.compile(
    r"(assert|where) .*(return_?code|exit_?(code|status)|\b(ret|rc)\b|\b(system|call|wait)\()"
)

# Says that a child process failed. Its own error can be any number of lines earlier.
REFERS_BACK = Phrases(
    r"[Ss]ee (the )?(root cause|errors?|logs?|output|details|traceback|messages?) .*above",
    r"[Ss]ee (stack trace )?above|root cause in the stack ?trace above",
    r"DataLoader worker \(pid\(s\) [\d, ]+\) exited unexpectedly",
    r"[Ss]erver (failed to|did not) (start|become (ready|healthy))",
    r"function <function .*> failed when called with",
    r"ChildFailedError|EngineDeadError|BrokenProcessPool|ProcessExitedException",
    r"Engine core initialization failed|Engine process failed to start",
    r"[Ss]erver (process )?(exited|terminated|died) (unexpectedly|with)",
    r"(WorkerProc|[Ww]orker proc.*) (initialization failed|died unexpectedly)",
)

# A client could not reach a server that the job started. The cause is in the server's output.
SERVER_GONE = Phrases(
    r"APIConnectionError: Connection error|(ConnectionRefused|ConnectError: .*refused)",
    r"ConnectionPool\(host='(localhost|127\.0\.0\.1|0\.0\.0\.0)'.*Max retries exceeded",
)

# A "wrapper" error: it reports that a command or a child process failed, but not why.
WRAPPER = Phrases(
    r"(?i)\b(exit(ed)?|return(ed)?|fail(ed|ure)|completed|finished|ended|terminated)"
    r"( with)?( an?)?( non-?zero| error| exit| return)* ?(code|status|value):? ?['\"(]?"
    r"-?(\d\d?|1\d\d|25\d|\d{4,})"  # Any other three digits are an HTTP status.
    r"['\")]*[.!]?( \(.*\)| ?[A-Z].*\.)?\s*$",
    r"(?i)returned (a )?non-?zero|non-zero exit|exitcode ?[:=] ?-?\d|Script returned code",
    r"exits with return code = |[Pp]rocess \d+ terminated with exit code",
    r"^Error executing job with overrides",
    r"CalledProcessError|CompletedProcess\(|ProcessExecutionException|DistributionNotFound",
    r"assert .*(returncode|exit_?code) == 0($|[^.\w])",
    r"^\S*make(\.exe)?(\[\d+\])?: \*\*\* .*(Error \d+|Waiting for)",
    r"^ninja: build stopped|^collect2: error|linker command failed|^compilation terminated",
    r"^(\[\w+\] )?(\*\* )?(BUILD|TEST|ARCHIVE) (FAILED|FAILURE)|^FAILURE: Build ",
    r"Build did NOT complete|^ERROR: Build failed\.|^Target \S+ failed to build",
    r"could not compile `|aborting due to|error: (test|bench)( run)? failed",
    r"subprocess-exited-with-error|metadata-generation-failed|did not run successfully",
    r"Failed building (wheel|editable)|Failed to build (one or more|installable|\S+$)",
    r"ResolutionImpossible|RequirementsConflicted|InstallationSubprocessError",
    r"did not complete successfully|Error building extension '\w+'$|Error compiling objects",
    r"^npm (ERR!|error)( *$| code (ELIFECYCLE|\d+)| errno \d| path | command | location "
    r"| workspace | Lifecycle | A complete log| Exit status| Failed at | Test failed"
    r"| This is probably| +\S+\.log$|.* script failed)",
    r"ELIFECYCLE|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|^nox > (Command|Session) .*failed",
    r"^\S+: (FAIL code|commands failed)|evaluation failed :\(|InvocationError for command",
    r"Executing the custom container implementation failed|Job failed: (exit|command)",
    r"^(Error: )?Command failed(: | with exit code \d+.*: )|\(exit code -?\d+\):?$",
    r"^user command error|^Finished: FAILURE|^\^\^\^ \+\+\+",
    r"Configuring incomplete, errors occurred|^Errors while running CTest",
    r"Test +#\d+: .*\*\*\*(Failed|Exception)",
    r"There (are|were) (test failures|failing tests)|Compilation (failed|failure); see",
    r"\[ERROR\] *($|-> \[Help|\[Help|To see the full|Re-run Maven|For more info|After corr|mvn )",
    r"^(\w+Error: )?\S+( \d+/\d+)? failed!$|^FAIL(ED)?$|^FAIL\t",
    r"(?i)^\W*((\w+ )?(error|fatal|exception)\W+)?([\w.\-]+ ){0,3}(failed|failure)\W*$",
)

WARNING = Phrases(
    r"^\W*(?i:warn(ing)?|notice|note|hint|help|info|debug)\b",
    r"\b(WARN|WARNING|INFO|DEBUG|NOTICE)\b[\]:| ]",
    r"##\[(warning|notice|debug)\]|^npm (warn|WARN|notice)|^W: |^[WI]\d{4} \d\d:|^\[W\d* ",
    r"\b[Ww]arning( \w+)?: |: (note|remark): |: [WI] \S+:\d+\]|\[W:onnxruntime|level=(warn|info)",
    r"^(\S+:\d+: )?\w+Warning: ",
)

# The program says that it will retry or continue.
CARRIES_ON = Phrases(
    r"(?i)\b(retrying|will retry|retry in|trying again|falling back|falls? back to|ignoring)\b",
    r"(?i)\b(continuing|proceeding) ?(\.\.\.|$|with|any)|non-?fatal|\(ignored\)|[-,;] skipping",
)

# An assertion quotes the values that it compared. Error words in those values are only data.
COMPARISON = Phrases(
    r"^([\w.]+(Error|Failure): )?assert(ion)?[ (]",
    r"^[\w.]*(AssertionError|AssertionFailedError|ComparisonFailure)\b.*( != | == | found in )",
    r"Regex pattern did not match|DID NOT RAISE|not raised|\" does not match \"",
    r"(?i)^\s*(expected|actual|received|want(ed)?|got|left|right|which is|input|regex)[ \w]*:",
    r"(?i)\bexpected\b.*\b(but|got|to (be|equal|contain|include|match|throw|deeply))\b",
    r"\bgot\b.*\bwant|\bwant\b.*\bgot|^(Error: )?expect\(|XCTAssert|Not equal:|^Expected( |$)",
)


def blames_another_process(failure: Failure) -> bool:
    """Return whether the cause of this error would be in another process's output."""
    line = failure.line
    # pytest shows only the values. The source line, or its "where" below, says what they are.
    if re.search(r"\bassert (-?\d+ == 0|0 == -?\d+)$", line):
        lines = failure.excerpt.split("\n")
        return any(_CHECKS_EXIT_CODE.search(each) for each in lines)
    return is_wrapper(line) or SERVER_GONE.found_in(line)


@lru_cache(maxsize=1024)
def is_wrapper(line: str) -> bool:
    """Return whether the line only reports that something else failed, as "exit code 1" does."""
    if REFERS_BACK.found_in(line):
        return True
    # An assertion's message is the test's own verdict, unless it is about a process.
    is_verdict = "AssertionError" in line and not _NAMES_A_PROCESS.search(line)
    return WRAPPER.found_in(line) and not is_verdict


def error_lines(lines: list[str], first_number: int) -> dict[int, str]:
    """Return the lines of an error message that describe the error, by line number.

    Compared values, warnings, retry notices and the middle of a long message are left out.
    """
    kept: dict[int, str] = {}
    for number, line in enumerate(map(str.strip, lines), first_number):
        if not line or _MESSAGE_HEAD <= number - first_number < len(lines) - _MESSAGE_TAIL:
            continue
        if COMPARISON.found_in(line):
            break
        if not kept or not (WARNING.found_in(line) or CARRIES_ON.found_in(line)):
            kept[number] = line
    return kept
