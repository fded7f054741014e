"""Extract extra facts from the errors of ONNX Runtime and huggingface_hub."""

import re
from dataclasses import replace

from triage.core.failure import Failure

_STATUS = re.compile(r"\[ONNXRuntimeError\] : \d+ : (\w+) :")
_OPERATOR = re.compile(
    r"while running (\w+) node|implementation for (\w+)\(|op_type:(\w+)"
    r"|(?:Op|Optype|of operator) \((\w+)\)"
)
_NODE = re.compile(r" = ([A-Za-z_][\w.]*) [<(]")
# Nearly every exported graph has these operators, so they do not help to tell models apart.
_COMMON_OPERATORS = {"Constant", "Cast", "CastLike", "Identity"}
_MAX_OPERATORS = 8
_HUB_ERRORS = ("while trying to locate the file", "We couldn't connect to 'https://huggingface.co")


def onnx_error_details(error: str) -> dict[str, str]:
    """Return the `status` code and the operator (`op`) that an ONNX Runtime error names."""
    details = {}
    if status := _STATUS.search(error):
        details["status"] = status[1]
    if (status or "ShapeInferenceError" in error) and (operator := _OPERATOR.search(error)):
        details["op"] = next(filter(None, operator.groups()))
    return details


def onnx_model_operators(lines: list[str]) -> str:
    """List the operators in the main graph of a model that is printed in ONNX's text form."""
    operators: set[str] = set()
    inside = False
    for line in lines:
        if line.startswith("main_graph"):
            inside = True
        elif inside and line == "}":
            break
        elif inside and (node := _NODE.search(line)):
            operators.add(node[1])
    return ", ".join(sorted(operators - _COMMON_OPERATORS or operators)[:_MAX_OPERATORS])


def is_vague_hub_error(failure: Failure) -> bool:
    """Return whether huggingface_hub gave up on a request, or was stopped while retrying one."""
    if failure.frames and "http_backoff" in failure.frames[-1].function:
        return "Timeout" in failure.line
    return any(phrase in line for line in failure.errors for phrase in _HUB_ERRORS)


def with_hub_response(failure: Failure, logged: list[str], first_number: int) -> Failure:
    """Add the last HTTP error in `logged`, since huggingface_hub logs the status but omits it."""
    for number, line in reversed(list(enumerate(logged, first_number))):
        if "HTTP Error " in line and " thrown while requesting " in line:
            errors, numbers = (*failure.errors, line), (*failure.error_numbers, number)
            return replace(failure, errors=errors, error_numbers=numbers)
    return failure
