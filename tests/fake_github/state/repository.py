"""A repository, with its branches, issues, pull requests and runs."""

import itertools
from datetime import UTC, datetime

from tests.fake_github.state.accounts import Budget
from tests.fake_github.state.commits import Commit, as_changes
from tests.fake_github.state.issues import Issue, Label
from tests.fake_github.state.locking import locked
from tests.fake_github.state.pulls import PullRequest
from tests.fake_github.state.runs import Run, Workflow

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class Repository:
    def __init__(self, gh, full_name, *, private=False, default_branch="main", parent=None):
        self.gh = gh
        self.id = gh.next_id()
        self.full_name = full_name
        self.owner, self.name = full_name.split("/")
        self.url = f"{gh.api_url}/repos/{full_name}"
        self.html_url = f"{gh.web_url}/{full_name}"
        self.private = private
        self.default_branch = default_branch
        self.parent = parent
        self.pushed_at = None
        self.created_at = LONG_AGO
        self.has_issues = True
        self.archived = False
        self.installation = self.installed_at = None
        self.workflow_budget = Budget()
        self.workflow_budget.limit = 1000
        self.roles = {"maintainer": "admin"}
        # A fork shares its parent's commits, as on GitHub.
        self.commits = parent.commits if parent else {}
        root = self.new_commit([], {}, "Start", at=LONG_AGO) if not parent else None
        self.branches = dict(parent.branches) if parent else {default_branch: root}
        self.numbers = itertools.count(1)
        self.numbered = {}
        self.comments = {}
        self.labels = {}
        self.workflows = {}
        self.runs = {}
        self.jobs = {}
        self.artifacts = {}
        self.check_runs = []

    @property
    def issues(self):
        """The issues that exist, without the pull requests."""
        everything = list(self.numbered.values())
        return [each for each in everything if not each.is_pull and not each.deleted]

    @property
    def pulls(self):
        return [each for each in list(self.numbered.values()) if each.is_pull]

    def set_permission(self, user, level):
        """`level` is admin, maintain, write, triage, read or none."""
        self.roles[user] = level

    def role_of(self, user):
        role = self.roles.get(user, "none")
        return "read" if role == "none" and not self.private else role

    def resolve(self, ref=None):
        """Return the commit that a branch or a SHA names, if any."""
        name = (ref or self.default_branch).removeprefix("refs/").removeprefix("heads/")
        shortened = (
            each for sha, each in self.commits.items() if name[6:] and sha.startswith(name)
        )
        return self.branches.get(name) or self.commits.get(name) or next(shortened, None)

    def new_commit(self, parents, changes, message, author="maintainer", at=None):
        tree = (parents[0].files if parents else {}) | changes
        files = {path: content for path, content in tree.items() if content is not None}
        commit = Commit(parents, files, message, author, at or self.gh.clock.tick())
        self.commits[commit.sha] = commit
        return commit

    @locked
    def commit(self, branch=None, files=(), *, message="Change", author="maintainer", at=None):
        """Returns the SHA. A new branch starts from the default one."""
        branch = branch or self.default_branch
        parent = self.branches.get(branch) or self.resolve()
        self.branches[branch] = self.new_commit([parent], as_changes(files), message, author, at)
        self.announce_push(branch, parent)
        return self.branches[branch].sha

    @locked
    def force_push(self, sha, branch=None):
        """Move a branch to any commit. As on GitHub, the dropped commits can still be fetched."""
        self.branches[branch or self.default_branch] = self.commits[sha]

    def announce_push(self, branch, before):
        head, self.pushed_at = self.branches[branch], self.gh.clock.now()
        commit = {"id": head.sha, "modified": list(head.changes_since(before))}
        parts = {"ref": f"refs/heads/{branch}", "after": head.sha, "commits": [commit]}
        self.gh.emit(self, "push", None, "maintainer", **parts)

    def add_file(self, path, text, ref=None):
        return self.commit(ref, {path: text}, message=f"Write {path}")

    @locked
    def label(self, name):
        """GitHub creates a label on first use, and ignores its case."""
        return self.labels.setdefault(name.lower(), Label(self.gh.next_id(), name))

    @locked
    def open_issue(self, author, title, body=None, labels=()):
        issue = Issue(self, author, title, body)
        issue.announce("opened", author)
        issue.add_labels(labels, by=author)
        return issue

    @locked
    def open_pr(
        self,
        author="author",
        files=("model.py",),
        *,
        fork=False,
        base=None,
        branch=None,
        title="Change the model",
    ):
        base = base or self.default_branch
        branch = branch or f"change-{len(self.numbered) + 1}"
        head_repo = self._fork(author) if fork else self
        if fork or branch not in self.branches:
            head_repo.branches[branch] = self.branches[base]
        head_repo.commit(branch, files, author=author)
        pull = PullRequest(self, author, title, head_repo, branch, base)
        pull.announce("opened", author)
        return pull

    def _fork(self, owner):
        name = f"{owner}/{self.name}"
        if (taken := self.gh.repos.get(name.lower())) and taken.parent is not self:
            name += f"-{self.owner}"
        return self.gh.repos.get(name.lower()) or self.gh.add_repo(
            name, installed=False, parent=self, default_branch=self.default_branch
        )

    @locked
    def start_run(self, target=None, *, workflow="CI", event=None, at=None, sha=None):
        """Start a run for a pull request or a branch, at `sha` or else at its head."""
        if workflow not in self.workflows:
            self.workflows[workflow] = Workflow(self.gh.next_id(), workflow)
        head_repo, branch, actor = self, target or self.default_branch, "maintainer"
        if not isinstance(target, PullRequest):
            event, head = event or "push", self.branches[branch]
        elif event == "merge_group":
            branch = f"gh-readonly-queue/{target.base}/pr-{target.number}-{target.base_commit.sha}"
            head = target.merged_with_base()
        else:
            head_repo, branch, actor = target.head_repo, target.branch, target.author
            event, head = event or "pull_request", target.head
        head = self.commits[sha] if sha else head
        return Run(self, self.workflows[workflow], event, head_repo, branch, head, actor, at)
