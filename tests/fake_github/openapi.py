"""Validates recorded traffic against a subset of GitHub's OpenAPI description."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from openapi_schema_validator import OAS30Validator, oas30_format_checker

SUBSET = Path(__file__).parents[3] / "shared/github/openapi-subset.json"
SAMPLES_FROM_EACH_END = 2


def _corrected(node):
    """Relax the parts of the description that reject responses that GitHub really sends."""
    # GitHub's nullable enums leave null out, though it sends null.
    if node.get("nullable") is True and "enum" in node:
        node["enum"].append(None)
    # `nullable` does not reach into `allOf`, so a nullable reference could never be null.
    if node.get("nullable") is True and "allOf" in node:
        node["anyOf"] = [{"allOf": node.pop("allOf")}, {"nullable": True, "enum": [None]}]
    # A discriminator reads a property, and a directory's listing is an array, which has none.
    if "array" in node.get("discriminator", {}).get("mapping", {}):
        del node["discriminator"]
    return node


@cache
def _description():
    description = json.loads(SUBSET.read_bytes(), object_hook=_corrected)
    # An account is a user or an enterprise; the description asks for both at once.
    account = description["components"]["schemas"]["installation"]["properties"]["account"]
    account["anyOf"][:1] = account["anyOf"][0]["allOf"]
    # Its prose allows a bare list of labels, which PyGithub sends; its schema has lost that form.
    adding = description["paths"]["/repos/{owner}/{repo}/issues/{issue_number}/labels"]["post"]
    forms = adding["requestBody"]["content"]["application/json"]["schema"]["oneOf"]
    forms.append(forms[0]["properties"]["labels"])
    return description


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return _description()["components"][section][name]


def _body_problems(described, body):
    schema = _resolved(described).get("content", {}).get("application/json", {}).get("schema")
    if schema is None or isinstance(body, bytes):
        return []
    root = {**schema, "components": _description()["components"]}
    errors = OAS30Validator(root, format_checker=oas30_format_checker).iter_errors(body)
    return [f"{error.json_path}: {error.message[-300:]}" for error in errors]


def _problems(operation, request):
    described = operation["responses"].get(str(request.status))
    succeeded = request.status < 300
    if described is None:
        # The description omits many real errors and redirects.
        return ["this status is not described"] if succeeded else []
    problems = _body_problems(described, request.response.body)
    if succeeded:
        known = {_resolved(each)["name"] for each in operation.get("parameters", [])}
        problems += [f"unknown parameter {name}" for name in request.query.keys() - known]
        if request.content and request.json is not None and "requestBody" in operation:
            sent = _body_problems(operation["requestBody"], request.json)
            problems += [f"request {problem}" for problem in sent]
    return problems


def check(requests):
    if not SUBSET.exists():
        pytest.skip("GitHub's OpenAPI subset is not at ../shared/github/openapi-subset.json")
    groups = defaultdict(list)
    for request in requests:
        if request.response:
            groups[request.method, request.operation or request.path, request.status].append(
                request
            )
    problems, undescribed = set(), set()
    for (method, path, status), group in groups.items():
        operation = _description()["paths"].get(path, {}).get(method.lower())
        if operation is None:
            undescribed.add(f"{method} {path}")
            continue
        del group[SAMPLES_FROM_EACH_END:-SAMPLES_FROM_EACH_END]
        for request in group:
            problems |= {
                f"{method} {path} {status}: {each}" for each in _problems(operation, request)
            }
    assert not problems, "\n".join(sorted(problems))
    return sorted(undescribed)
