"""The comment and the check run of a pull request.

A write can succeed although GitHub answers with an error, so nothing is created before a look
at what is already there.
"""

from __future__ import annotations

from dataclasses import dataclass

from triage.core.context import Repository, short_key
from triage.github.api import Json
from triage.github.errors import GitHubError
from triage.github.remote import Remote
from triage.render.github import marker
from triage.render.github.notes import MOST, Annotation
from triage.store import posted, repositories
from triage.store.database import Database
from triage.store.posted import Post, PostKind

CHECK_NAME = "ci-triage"


@dataclass(frozen=True)
class Posts:
    remote: Remote
    bot: str
    database: Database
    repo: Repository
    number: int

    def known(self, kind: PostKind) -> Post | None:
        with self.database.reading() as connection:
            return posted.post(connection, self.repo, self.number, kind)

    def comment(self, sha: str, body: str, may_create: bool) -> None:
        known, digest = self.known("comment"), self.remote.api.digest(body)
        if known and known.digest == digest:
            return
        found = known.id if known and self._edit(known.id, body) else None
        if found is None and (found := self._find(marker.COMMENT)):
            self._edit(found, body)
        if found is None and may_create:
            found = self._create(body)
        if found:
            self._save(Post(self.number, "comment", found, sha, digest))

    def reply(self, comment_id: int, text: str) -> None:
        if self._find(marker.reply(comment_id)) is None:
            self._create(f"{text}\n\n{marker.reply(comment_id)}")

    def check_run(
        self, sha: str, title: str, summary: str, notes: list[Annotation], may_create: bool
    ) -> None:
        """It is neutral, so that it never blocks a merge."""
        api, path, known = self.remote.api, f"{self.remote.path}/check-runs", self.known("check")
        known = known if known and known.sha == sha else None
        digest = api.digest(f"{title}{summary}{notes}")
        if known.digest == digest if known else not may_create:
            return
        found = known.id if known else self._find_check_run(sha)
        sent = set(known.annotated if known else ())
        if found and not (known and known.digest):
            sent |= set(map(_key, self.remote.annotations(found)))
        # GitHub adds annotations to those it has, and never removes one.
        fresh = [note for note in notes if _key(note) not in sent][: max(0, MOST - len(sent))]
        if found and fresh:
            # Without a digest, the next try asks GitHub which of them arrived.
            self._save(Post(self.number, "check", found, sha, "", tuple(sent)))
        output = {"title": title, "summary": summary, "annotations": fresh}
        fields = {"name": CHECK_NAME, "conclusion": "neutral", "output": output}
        if found:
            api.write("PATCH", f"{path}/{found}", fields)
        else:
            found = int(api.write("POST", path, fields | {"head_sha": sha})["id"])
        self._save(Post(self.number, "check", found, sha, digest, (*sent, *map(_key, fresh))))

    def _find(self, wanted: str) -> int | None:
        for comment in self.remote.api.pages(f"{self.remote.path}/issues/{self.number}/comments"):
            is_ours = (comment.get("user") or {}).get("login") == self.bot
            if is_ours and marker.ends_with(comment.get("body") or "", wanted):
                return int(comment["id"])
        return None

    def _find_check_run(self, sha: str) -> int | None:
        path = f"{self.remote.path}/commits/{sha}/check-runs"
        listed = self.remote.api.pages(path, "check_runs", check_name=CHECK_NAME)
        ours = (each for each in listed if f"{(each['app'] or {}).get('slug')}[bot]" == self.bot)
        return next((int(each["id"]) for each in ours), None)

    def _create(self, body: str) -> int:
        path = f"{self.remote.path}/issues/{self.number}/comments"
        return int(self.remote.api.write("POST", path, {"body": body})["id"])

    def _edit(self, comment_id: int, body: str) -> bool:
        """False if somebody has deleted it."""
        path = f"{self.remote.path}/issues/comments/{comment_id}"
        try:
            self.remote.api.write("PATCH", path, {"body": body})
        except GitHubError as error:
            if error.is_gone:
                return False
            raise
        return True

    def _save(self, post: Post) -> None:
        with self.database.writing() as connection:
            posted.save_post(connection, repositories.hold(connection, self.repo), post)


def _key(note: Json) -> str:
    return short_key(note["path"], str(note["start_line"]))
