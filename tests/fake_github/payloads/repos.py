"""Repositories, commits and files."""

import base64
import hashlib
from urllib.parse import quote

from tests.fake_github.clock import stamp
from tests.fake_github.payloads.accounts import identity, user

LINKS = """archive assignees blobs branches collaborators comments commits compare contents
contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
issue_events issues keys labels languages merges milestones notifications pulls releases
stargazers statuses subscribers subscription tags teams trees"""
COUNTS = (
    "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
)
SWITCHED_OFF = """disabled has_discussions has_downloads has_pages has_projects has_wiki
is_template web_commit_signoff_required"""
LARGEST_INLINE_FILE = 1024 * 1024


def named(repo):
    names = {"name": repo.name, "full_name": repo.full_name, "private": repo.private}
    return identity("Repository", repo.id) | names


def minimal(repo):
    return {
        **named(repo),
        **{f"{link}_url": f"{repo.url}/{link}" for link in LINKS.split()},
        "owner": user(repo.gh, repo.owner),
        "url": repo.url,
        "html_url": repo.html_url,
        "description": None,
        "fork": repo.parent is not None,
    }


def repository(repo):
    return {
        **minimal(repo),
        **dict.fromkeys(COUNTS.split(), 0),
        **dict.fromkeys(SWITCHED_OFF.split(), False),
        **dict.fromkeys(["homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["clone_url", "git_url", "ssh_url", "svn_url"], f"{repo.html_url}.git"),
        **dict.fromkeys(["created_at", "updated_at"], stamp(repo.created_at)),
        "pushed_at": stamp(repo.pushed_at or repo.created_at),
        "default_branch": repo.default_branch,
        "has_issues": repo.has_issues,
        "archived": repo.archived,
        "visibility": "private" if repo.private else "public",
        "topics": [],
    }


def signature(commit):
    return {"name": commit.author, "email": f"{commit.author}@example.com"}


def commit(repo, made):
    def reference(each):
        return {"sha": each.sha, "url": f"{repo.url}/commits/{each.sha}"}

    signed = signature(made) | {"date": stamp(made.at)}
    return {
        **reference(made),
        "html_url": f"{repo.html_url}/commit/{made.sha}",
        "commit": {"message": made.message, "author": signed, "committer": signed},
        # A name with a space is no login: it stands for an author without an account.
        "author": None if " " in made.author else user(repo.gh, made.author),
        "parents": [reference(parent) for parent in made.parents],
    }


def blob_sha(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def entry(repo, head, path):
    """A file or a directory, as a directory lists it."""
    content = head.files.get(path, b"")
    url = f"{repo.url}/contents/{quote(path)}?ref={head.sha}"
    html_url = f"{repo.html_url}/blob/{head.sha}/{quote(path)}"
    return {
        "type": "file" if path in head.files else "dir",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": blob_sha(content),
        "size": len(content),
        "url": url,
        "html_url": html_url,
        "git_url": None,
        "download_url": None,
        "_links": {"self": url, "html": html_url, "git": None},
    }


def file(repo, head, path):
    if len(head.files[path]) > LARGEST_INLINE_FILE:
        return entry(repo, head, path) | {"encoding": "none", "content": ""}
    content = base64.encodebytes(head.files[path]).decode()
    return entry(repo, head, path) | {"encoding": "base64", "content": content}


def changed_file(repo, head, path, status):
    listed = entry(repo, head, path)
    lines = head.files.get(path, b"").count(b"\n")
    return {
        "filename": path,
        "status": status,
        "sha": listed["sha"],
        "additions": lines,
        "deletions": 0,
        "changes": lines,
        "blob_url": listed["html_url"],
        "raw_url": listed["html_url"],
        "contents_url": listed["url"],
    }
