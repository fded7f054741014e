"""Check runs and annotations."""

from tests.fake_github.clock import parse_time
from tests.fake_github.messages import HttpError, Response, check_text, found, invalid
from tests.fake_github.payloads import checks as payloads
from tests.fake_github.routing import REPO, route
from tests.fake_github.state.checks import CheckRun

CHECK_RUN = REPO + "/check-runs/{check_run_id}"
LONGEST_OUTPUT = 65_535
MOST_ANNOTATIONS = 50
ANNOTATION_FIELDS = {"path", "start_line", "end_line", "annotation_level", "message"}
BUTTON_LIMITS = {"label": 20, "description": 40, "identifier": 20}
CONCLUSIONS = "action_required cancelled failure neutral skipped success timed_out"


def _check_run(call, number):
    ours = {each.id: each for each in call.repo.check_runs}
    return found(ours.get(number) or call.repo.jobs.get(number))


def _validate_output(output):
    check_text("CheckRun", output, "title", LONGEST_OUTPUT, required=True)
    check_text("CheckRun", output, "summary", LONGEST_OUTPUT, required=True)
    for name in ("summary", "text"):
        # Bytes are the stricter reading of GitHub's limit.
        if len((output.get(name) or "").encode()) > LONGEST_OUTPUT:
            raise invalid("CheckRun", name, f"{name} exceeds a maximum bytesize of 65535")
    annotations = output.get("annotations", [])
    if len(annotations) > MOST_ANNOTATIONS:
        raise invalid("CheckRun", "annotations", "No more than 50 items are allowed")
    for each in annotations:
        if ANNOTATION_FIELDS - each.keys() or each["end_line"] < each["start_line"]:
            raise invalid("CheckRun", "annotations", "An annotation is invalid", "invalid")
        check_text("CheckRun", each, "title", 255)
        check_text("CheckRun", each, "message", 65_536, required=True)


def _validate(call):
    fields = call.json
    if not call.token.installation:
        raise HttpError(403, "You must authenticate via a GitHub App.")
    is_over = fields.get("status") == "completed" or fields.keys() & {"conclusion", "completed_at"}
    if is_over and fields.get("conclusion") not in CONCLUSIONS.split():
        raise invalid("CheckRun", "conclusion", "A valid conclusion is required", "invalid")
    if "output" in fields:
        _validate_output(fields["output"])
    if len(fields.get("actions", [])) > 3:
        raise invalid("CheckRun", "actions", "No more than 3 items are allowed")
    for button in fields.get("actions", []):
        for name, limit in BUTTON_LIMITS.items():
            check_text("CheckRun", button, name, limit, required=True)


def _apply(call, check):
    fields, output = call.json, call.json.get("output", {})
    for name in fields.keys() & {
        "name",
        "status",
        "conclusion",
        "external_id",
        "details_url",
        "actions",
    }:
        setattr(check, name, fields[name])
    for name in output.keys() & {"title", "summary", "text"}:
        setattr(check, name, output[name])
    # An update adds annotations; nothing replaces or removes them.
    check.annotations += output.get("annotations", [])
    if "conclusion" in fields:
        check.status, check.completed_at = "completed", call.gh.clock.now()
    elif check.status != "completed":
        check.conclusion = check.completed_at = None
    for name in fields.keys() & {"started_at", "completed_at"}:
        setattr(check, name, parse_time(fields[name]))
    return payloads.check_run(check)


@route("POST", REPO + "/check-runs", "checks:write")
def create_check_run(call):
    gh, fields = call.gh, call.json
    _validate(call)
    check_text("CheckRun", fields, "name", LONGEST_OUTPUT, required=True)
    if fields.get("head_sha") not in call.repo.commits:
        raise HttpError(422, f"No commit found for SHA: {fields.get('head_sha')}")
    check = CheckRun(gh.next_id(), call.repo, fields["name"], fields["head_sha"], gh.clock.now())
    call.repo.check_runs.append(check)
    return Response(201, _apply(call, check))


@route("PATCH", CHECK_RUN, "checks:write")
def update_check_run(call, check_run_id):
    check = _check_run(call, check_run_id)
    if not isinstance(check, CheckRun):
        raise HttpError(403, "A check run can only be modified by the GitHub App that created it.")
    _validate(call)
    return _apply(call, check)


@route("GET", CHECK_RUN, "checks:read")
def get_check_run(call, check_run_id):
    return payloads.check_run(_check_run(call, check_run_id))


@route("GET", CHECK_RUN + "/annotations", "checks:read")
def list_annotations(call, check_run_id):
    check = _check_run(call, check_run_id)
    return call.page(check.annotations, lambda each: payloads.annotation(check, each))


@route("GET", REPO + "/commits/{ref}/check-runs", "checks:read")
def list_check_runs(call, ref):
    repo, query = call.repo, call.query
    sha = found(repo.resolve(ref)).sha
    by_app = {call.gh.app.id: repo.check_runs, payloads.ACTIONS_APP["id"]: repo.jobs.values()}
    checks = [
        each
        for app_id, made in by_app.items()
        if call.number("app_id", app_id) == app_id
        for each in made
        if each.head_sha == sha and query.get("check_name") in (None, each.name)
        if query.get("status") in (None, each.status)
    ]
    if query.get("filter") != "all":
        checks = {(getattr(each, "run", None), each.name): each for each in checks}.values()
    newest_first = sorted(checks, key=lambda each: -each.id)
    return call.page(newest_first, payloads.check_run, "check_runs")
