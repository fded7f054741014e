"""Issues, with their labels, comments and reactions."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from tests.fake_github.payloads import issues as payloads
from tests.fake_github.state.locking import locked


@dataclass
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass
class Reaction:
    id: int
    user: str
    content: str
    created_at: datetime


@dataclass(eq=False)
class Comment:
    id: int
    issue: "Issue" = field(repr=False)
    author: str
    body: str
    created_at: datetime
    updated_at: datetime
    reactions: list = field(default_factory=list)

    @property
    def gh(self):
        return self.issue.gh

    @locked
    def edit(self, body, by=None):
        changes = {"body": {"from": self.body}}
        self.body, self.updated_at = body, self.gh.clock.now()
        self.announce("edited", by or self.author, changes=changes)

    @locked
    def delete(self, by="maintainer"):
        self.issue.comments.remove(self)
        del self.issue.repo.comments[self.id]
        self.announce("deleted", by)

    def announce(self, action, sender, **parts):
        parts |= {"issue": payloads.issue(self.issue), "comment": payloads.comment(self)}
        self.gh.emit(self.issue.repo, "issue_comment", action, sender, **parts)


class Issue:
    is_pull = False

    def __init__(self, repo, author, title, body=None):
        self.gh = repo.gh
        self.repo = repo
        self.id = self.gh.next_id()
        self.number = next(repo.numbers)
        self.author = author
        self.title = title
        self.body = body
        self.state = "open"
        self.state_reason = self.closed_at = self.closed_by = None
        self.created_at = self.updated_at = self.gh.clock.now()
        self.locked = self.deleted = False
        self.labels = []
        self.comments = []
        repo.numbered[self.number] = self

    def __repr__(self):
        return f"<#{self.number} {self.state}: {self.title}>"

    @property
    def notified(self):
        """The mentions in the body that reach somebody. An App needs a permission for a team's."""
        mentions = set(re.findall(r"(?<![\w`])@[\w/-]+", re.sub(r"(?s)(`+).*?\1", "", self.body)))
        if self.author == self.gh.app.bot and "members" not in self.repo.installation.permissions:
            return {name for name in mentions if "/" not in name}
        return mentions

    @locked
    def comment(self, user, body):
        now = self.updated_at = self.gh.clock.now()
        comment = Comment(self.gh.next_id(), self, user, body, now, now)
        self.comments.append(comment)
        self.repo.comments[comment.id] = comment
        comment.announce("created", user)
        return comment

    @locked
    def edit(self, by="maintainer", **fields):
        """`fields` are `title` and `body`."""
        changes = {}
        for name, text in fields.items():
            if text != getattr(self, name):
                changes[name] = {"from": getattr(self, name) or ""}
                setattr(self, name, text)
        if changes:
            self.announce("edited", by, changes=changes)

    @locked
    def close(self, reason="completed", by="maintainer"):
        if self.state == "open":
            self.state, self.state_reason = "closed", reason
            self.closed_at, self.closed_by = self.gh.clock.now(), by
            self.announce("closed", by)

    @locked
    def reopen(self, by="maintainer"):
        if self.state == "closed":
            self.state, self.state_reason = "open", "reopened"
            self.closed_at = self.closed_by = None
            self.announce("reopened", by)

    @locked
    def add_labels(self, names, by="maintainer"):
        for label in map(self.repo.label, names):
            if label.name not in self.labels:
                self.labels.append(label.name)
                self.announce("labeled", by, label=payloads.label(self.repo, label))

    @locked
    def set_labels(self, names, by="maintainer"):
        kept = {name.lower() for name in names}
        for name in [name for name in self.labels if name.lower() not in kept]:
            self.labels.remove(name)
            self.announce("unlabeled", by, label=payloads.label(self.repo, self.repo.label(name)))
        self.add_labels(names, by)

    def announce(self, action, sender, **parts):
        self.updated_at = self.gh.clock.now()
        self.gh.emit(self.repo, "issues", action, sender, issue=payloads.issue(self), **parts)
