"""Find a GPU kernel's assert or memory fault, after which later calls fail with other errors."""

from dataclasses import dataclass, replace

from triage.core.failure import Failure
from triage.core.patterns import Pattern, Phrases
from triage.readers.error_text import shorten

_KERNEL_FAULT = Pattern(
    r"thread: \[[\d, ]+\] Assertion |Device-side assertion .* failed|Memory access fault by GPU"
    r"|MEMORY_APERTURE_VIOLATION|(rror|ailure).*(device-side assert trig|illegal memory access)"
)
_GPU_ERROR = Phrases(r"(?i)\b(cuda|hip|nccl) ?(\w+ )?(error|failure|out of)|[a-z]_STATUS_|Aborted")


@dataclass(frozen=True, slots=True)
class KernelFault:
    line: str
    offset: int
    """Where it is in the output, in characters."""

    def blame_for(self, failure: Failure) -> Failure:
        """Return the failure with this fault as its first error."""
        errors = (self.line, *failure.errors)
        return replace(failure, line=self.line, errors=errors, error_numbers=())


def may_follow_kernel_fault(failure: Failure) -> bool:
    """Return whether it is an error of the GPU that does not name a kernel's fault itself."""
    is_on_gpu = any(map(_GPU_ERROR.found_in, failure.errors))
    return is_on_gpu and not _KERNEL_FAULT.search("\n".join(failure.errors))


def find_kernel_fault(output: str) -> KernelFault | None:
    if not (found := _KERNEL_FAULT.search(output)):
        return None
    line = output[output.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
    return KernelFault(shorten(line.strip()), found.start())
