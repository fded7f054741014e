"""A stateful GitHub Enterprise Server on loopback, with GitHub's limits and traps.

    with FakeGitHub() as gh:
        repo = gh.add_repo("acme/models")
        pr = repo.open_pr("author", files={"model.py": "..."}, fork=True)
        run = repo.start_run(pr)
        run.add_job("test").finish("failure", log="...", artifacts={"junit": {"a.xml": "..."}})
        run.finish()
        gh.deliver(webhook_url)
        gh.wait_for(lambda: pr.comments)

Connect   gh.api_url, gh.app.id, gh.app.private_key, gh.app.webhook_secret, gh.personal_token().
          The App has the permissions and events of app.yaml; to re-run jobs it also needs
          FakeGitHub(permissions={"actions": "write"}). Each owner has one installation.
Build     gh    add_repo, install, uninstall, expire_tokens, manifest_code
          repo  commit, add_file, open_pr, open_issue, start_run, set_permission
          pr    push, merge, close, comment          issue  comment, close, reopen, add_labels
          run   add_job, job, add_check_run, add_artifact, approve, finish, rerun
          job   finish
Break     Set repo.has_issues, issue.locked, issue.deleted, job.log_misses (404 that many times),
          job.log_expired, artifact.expired, artifact.size or installation.budget.limit.
          A job without a log answers 404 for good; job.log_missing_on_blob_host moves the 404
          behind the redirect. An artifact given as bytes is not zipped.
Inspect   repo.issues, .pulls, .check_runs, .labels; issue.comments; comment.reactions;
          run.attempts; gh.requests, gh.calls(method, pattern); gh.blobs.requests, .leaked_tokens.
Webhooks  Changes queue in gh.outbox. gh.deliver(url) posts and empties it; to drop, repeat or
          reorder, pass gh.deliver(url, deliveries) some of gh.take_deliveries().
Faults    gh.faults.fail, .rate_limit, .redirect and .hold take a method and a glob of the path
          after /api/v3, such as ("POST", "*/comments"). The blob host's paths are "/blobs/*".
Time      Commits, runs and finished jobs each get a later second, and a re-run starts two minutes
          later, so gh.clock can be ahead of the wall clock. start_run(at=) makes history; a run
          from before the installation queues no webhooks. Tokens go by the wall clock.
Schema    gh.check_against_openapi() validates the recorded traffic.
"""

from tests.fake_github.fake import FakeGitHub

__all__ = ["FakeGitHub"]
