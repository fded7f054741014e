"""Posts and updates triage's comment and check run on a pull request.

A write can succeed even though GitHub responds with an error. So before creating anything, we
check whether it is already there. If it appears only after that, the duplicate is deleted.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from triage.core.context import Repository, short_key
from triage.github import activity
from triage.github.api import GoneError
from triage.github.repository import RepositoryClient
from triage.render.github import marker
from triage.render.github.annotations import MAX_ANNOTATIONS, Annotation
from triage.store import posted, repositories
from triage.store.database import Database
from triage.store.posted import Post, PostKind

CHECK_NAME = "ci-triage"


@dataclass(frozen=True)
class PullRequestPublisher:
    client: RepositoryClient
    bot_login: str
    database: Database
    repo: Repository
    number: int

    def last_post(self, kind: PostKind) -> Post | None:
        with self.database.reading() as connection:
            return posted.get_post(connection, self.repo, self.number, kind)

    def comment(self, sha: str, body: str, may_create: bool) -> None:
        """Update triage's comment. If there is none, create it only if `may_create`."""
        last, digest = self.last_post("comment"), posted.digest_of(body, self.client.api.is_dry_run)
        if last and last.digest == digest:
            return
        if last and not self.client.api.is_dry_run:
            self._save(replace(last, digest=posted.UNCONFIRMED))
        comment_id: int | None
        if last and self._edit_comment(last.id, body):
            comment_id = last.id
        elif comment_id := self._find_comment(marker.COMMENT):
            self._edit_comment(comment_id, body)
        elif may_create:
            comment_id = self._create_comment(body)
        else:
            return
        self._save(Post(self.number, "comment", comment_id, sha, digest))

    def reply(self, comment_id: int, text: str) -> None:
        """Answer a comment, unless it has been answered already."""
        if self._find_comment(marker.reply(comment_id)) is None:
            self._create_comment(f"{text}\n\n{marker.reply(comment_id)}")

    def check_run(
        self, sha: str, title: str, summary: str, annotations: list[Annotation], may_create: bool
    ) -> None:
        """Update the commit's check run. If we know of none, create it only if `may_create`."""
        last = self.last_post("check")
        if last and last.sha != sha:
            last = None
        digest = posted.digest_of(f"{title}{summary}{annotations}", self.client.api.is_dry_run)
        if (last and last.digest == digest) or not (last or may_create):
            return
        check_id = last.id if last else self.client.find_check_run(self.bot_login, sha, CHECK_NAME)

        # GitHub appends annotations and never removes one, so each may be sent only once.
        sent = set(last.annotated if last else ())
        if check_id and not (last and last.digest):
            on_github = self.client.annotations(check_id)
            sent |= {_key({"path": each.path, "start_line": each.start_line}) for each in on_github}
        new = [each for each in annotations if _key(each) not in sent]
        new = new[: max(0, MAX_ANNOTATIONS - len(sent))]
        if check_id:
            # If the write fails, the empty digest makes the retry ask GitHub what has arrived.
            self._save(Post(self.number, "check", check_id, sha, "", tuple(sent)))

        output = {"title": title, "summary": summary, "annotations": new}
        # A neutral conclusion never blocks a merge.
        fields = {"name": CHECK_NAME, "conclusion": "neutral", "output": output}
        if check_id:
            self.client.write("PATCH", f"check-runs/{check_id}", fields)
        else:
            created = self.client.write("POST", "check-runs", fields | {"head_sha": sha})
            check_id = int(created["id"])
        self._save(Post(self.number, "check", check_id, sha, digest, (*sent, *map(_key, new))))

    def delete_duplicates(self) -> dict[str, int]:
        """Delete those of our comments that were posted twice. Return the kept ids, by marker.

        The one that we have been editing is kept, or else the oldest.
        """
        last = self.last_post("comment")
        comments = activity.comments_on(self.client, self.number)
        ours = [comment for comment in comments if comment.author == self.bot_login]
        kept: dict[str, activity.Comment] = {}
        for comment in sorted(ours, key=lambda each: not (last and last.id == each.id)):
            if found := marker.of_comment(comment.body):
                first = kept.setdefault(found, comment)
                is_near = abs(comment.created - first.created) <= posted.DUPLICATES_WITHIN
                is_same = found == marker.COMMENT or comment.body == first.body
                if comment is not first and is_near and is_same:
                    with suppress(GoneError):
                        self.client.write("DELETE", f"issues/comments/{comment.id}", {})
        return {found: comment.id for found, comment in kept.items()}

    def _find_comment(self, hidden_marker: str) -> int | None:
        return self.delete_duplicates().get(hidden_marker)

    def _create_comment(self, body: str) -> int:
        created = self.client.write("POST", f"issues/{self.number}/comments", {"body": body})
        return int(created["id"])

    def _edit_comment(self, comment_id: int, body: str) -> bool:
        """Replace a comment's body. Return False if somebody has deleted the comment."""
        try:
            self.client.write("PATCH", f"issues/comments/{comment_id}", {"body": body})
        except GoneError:
            return False
        return True

    def _save(self, post: Post) -> None:
        with self.database.writing() as connection:
            posted.save_post(connection, repositories.lock_existing(connection, self.repo), post)


def _key(annotation: Annotation) -> str:
    """Return a key for the line that an annotation is on."""
    return short_key(str(annotation["path"]), str(annotation["start_line"]))
