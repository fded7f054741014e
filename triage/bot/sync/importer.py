"""Imports workflow runs from GitHub into the store.

Each step can be repeated safely, because the process may be killed at any point.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial

from triage.analysis.pipeline import Classifier, refusal
from triage.bot.sync import job_files
from triage.bot.sync.context import find_pull, is_push_to_unwatched_branch, job_context
from triage.bot.sync.repo_settings import fetch_settings
from triage.core.actions import Artifact, PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import JobContext, Repository
from triage.core.document import JobFiles
from triage.core.safe_text import safe_line
from triage.core.settings import Settings, matches_any_glob, parse_settings
from triage.github.repository import RepositoryClient
from triage.github.urls import is_enterprise_server
from triage.history.record import PreparedJob, prepare, record, replace_files
from triage.store import inputs, jobs, repositories, runs
from triage.store.database import Connection, Database
from triage.store.related_jobs import RelatedJobs

# How far back the App imports when it is installed on a repository.
HISTORY_DAYS = 30
# The logs of older successful pushes are skipped, to save requests when history is imported.
_MAX_GREEN_LOG_AGE = timedelta(days=2)
_MAX_CLOCK_SKEW = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class AttemptToImport:
    run: int
    attempt: int
    created: datetime
    has_ended: bool


@dataclass(frozen=True)
class RunImporter:
    client: RepositoryClient
    database: Database
    repo: Repository
    settings: Settings
    classifier: Classifier

    def import_run(
        self,
        run: WorkflowRun,
        job_names: set[str] | None = None,
        on_job: Callable[[WorkflowJob], None] = lambda _: None,
    ) -> None:
        """Import an attempt's completed jobs, or only those with the given names."""
        run = self._link_to_pull(self._upsert_run(run))
        if run.is_read:
            return
        for job in self.list_unread_jobs(run):
            if job.conclusion and (job_names is None or job.name in job_names):
                on_job(job)
                self.import_job(run, job)
        if run.conclusion:
            self.import_artifacts(run)
            if job_names is None:
                self.mark_read(run)

    def attempt(self, run_id: int, attempt: int, may_have_ended: bool = False) -> WorkflowRun:
        """Return an attempt, linked to its pull request.

        It is fetched if it is not stored, or if it is stored as running and `may_have_ended`.
        """
        with self.database.reading() as connection:
            run = runs.get_run(connection, self.repo, run_id, attempt)
        if run is None or (may_have_ended and not run.conclusion):
            run = self._upsert_run(self.client.run(run_id, attempt))
        return self._link_to_pull(run)

    def list_unread_jobs(self, run: WorkflowRun) -> list[WorkflowJob]:
        """Fetch and store an attempt's list of jobs, and return those not imported yet."""
        listed = self.client.jobs(run)
        with self._writing() as (connection, repo):
            stored = [runs.upsert_job(connection, repo, job) for job in listed]
            if run.conclusion:
                runs.delete_unlisted_jobs(connection, repo, run, listed)
        return [job for job in stored if not job.is_read]

    def import_job(self, run: WorkflowRun, job: WorkflowJob, can_retry: bool = False) -> None:
        """Classify and record a completed job.

        If the caller can retry, a log that may yet appear raises LogNotReadyError.
        """
        has_result = job.is_red or job.conclusion == "success"
        if not has_result or job.is_copy(run) or self.settings.ignores(job.name):
            self._store(job, context=None, prepared=None)
            return
        context = self._context(run, job)
        with ExitStack() as stack:
            files = JobFiles()
            if job.is_red or self._needs_green_log(context):
                files = job_files.fetch_job_files(self.client, job, stack, can_retry)
            if run.event == "pull_request":
                context = replace(context, base_sha=job_files.base_sha_from_log(files, run.sha))
            prepared = self._prepare(files, context)
            is_unexplained = job.is_red and prepared.result.outcome == "unknown"
            if is_unexplained and job_files.add_annotations(self.client, job, files):
                prepared = self._prepare(files, context)
        self._store(job, context, prepared)

    def import_job_without_files(self, run: WorkflowRun, job: WorkflowJob, warning: str) -> None:
        """Record a job whose log cannot be fetched, so that it does not hold up its run."""
        context = self._context(run, job)
        self._store(job, context, self._prepare(JobFiles(warnings=[warning]), context))

    @property
    def may_get_late_artifacts(self) -> bool:
        """Enterprise Server makes a run's artifacts only after its end, sometimes minutes later."""
        return self.settings.artifacts.enabled and is_enterprise_server(self.client.api.url)

    def import_artifacts(self, run: WorkflowRun, already_listed: int = 0) -> int:
        """Add each result artifact to the job that uploaded it, and return how many the run has.

        Call this once the attempt has completed: only then are all possible uploaders known.
        Nothing is downloaded if their number is still `already_listed`.
        """
        with self.database.reading() as connection:
            all_attempts = runs.jobs_of(connection, self.repo, run.id)
        recorded = [job for job in all_attempts if job.attempt == run.attempt and job.job_id]
        if not (self.settings.artifacts.enabled and recorded):
            return 0
        names = self.settings.artifacts.names
        listed = [each for each in self.client.artifacts(run) if matches_any_glob(each.name, names)]
        if len(listed) == already_listed:
            return already_listed
        by_uploader = self._by_uploader(run, listed, all_attempts)
        for job in recorded:
            if by_uploader[job]:
                self._add_artifacts(job, by_uploader[job])
        return len(listed)

    def mark_read(self, run: WorkflowRun) -> None:
        with self._writing() as (connection, repo):
            runs.update_run(connection, repo, run, is_read=True)

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, Repository]]:
        """Open a transaction in which the repository is locked."""
        with self.database.writing() as connection:
            yield connection, repositories.lock_existing(connection, self.repo)

    def _upsert_run(self, run: WorkflowRun) -> WorkflowRun:
        with self._writing() as (connection, repo):
            return runs.upsert_run(connection, repo, run)

    def _link_to_pull(self, run: WorkflowRun) -> WorkflowRun:
        """Look up and store a run's pull request, if it has one, and return the updated run."""
        with self.database.reading() as connection:
            # A branch is often pushed before its pull request is opened, so look again each time.
            pull_of_push = None
            if run.pr is None and is_push_to_unwatched_branch(self.repo, run):
                pull_of_push = runs.open_pull_at(connection, self.repo, run.sha)
            if run.is_placed and not pull_of_push:
                return run
            sibling = None if pull_of_push else runs.run_with_same_pull(connection, self.repo, run)
        pr = pr_head = None
        if sibling:
            pr, pr_head = sibling.pr, sibling.pr_head
        elif pull := pull_of_push or find_pull(self.client, self.repo, run):
            # A merge queue's run is on a temporary commit, not on one of the pull request.
            pr, pr_head = pull.number, pull.head if run.queue else run.sha
            self._store_pull(pull)
        run = replace(run, pr=pr, pr_head=pr_head, is_placed=True)
        with self._writing() as (connection, repo):
            runs.update_run(connection, repo, run, pr=pr, pr_head=pr_head, is_placed=True)
            if pull_of_push:
                for job in runs.jobs_of(connection, repo, run.id):
                    if job.job_id:
                        context = job_context(connection, repo, run, job)
                        jobs.attach_to_pull(connection, repo, job.job_id, context)
        return run

    def _store_pull(self, pull: PullRequest) -> None:
        """Store a pull request, and list its changed files if its head commit has changed."""
        with self.database.reading() as connection:
            listed_at, _ = runs.changed_files(connection, self.repo, pull.number)
        paths = None
        if listed_at != pull.head:
            paths = list(map(safe_line, self.client.changed_files(pull.number)))
        with self._writing() as (connection, repo):
            runs.upsert_pull(connection, repo, pull, paths)

    def _by_uploader(
        self, run: WorkflowRun, artifacts: list[Artifact], all_attempts: list[WorkflowJob]
    ) -> dict[WorkflowJob | None, list[Artifact]]:
        # A re-run lists copies of the jobs that it did not run again. Keep only the first of each.
        originals = list({j.execution: j for j in reversed(all_attempts) if j.runner}.values())
        ran = [job for job in originals if job.attempt == run.attempt]
        ended = max((job.completed for job in ran if job.completed), default=run.started)
        next_start = cache(partial(self._start_of_next_attempt, run))
        by_uploader: dict[WorkflowJob | None, list[Artifact]] = defaultdict(list)
        for artifact in artifacts:
            made = artifact.created
            if not (self.may_get_late_artifacts and made and made > ended):
                by_uploader[job_files.uploader_of(artifact, originals)].append(artifact)
            elif (until := next_start()) is None or made < until:
                by_uploader[job_files.job_named_by(artifact, ran)].append(artifact)
        return by_uploader

    def _start_of_next_attempt(self, run: WorkflowRun) -> datetime | None:
        # GitHub is asked, because that attempt's events may not have arrived.
        if self.client.run(run.id).attempt <= run.attempt:
            return None
        return self.client.run(run.id, run.attempt + 1).started

    def _add_artifacts(self, job: WorkflowJob, artifacts: list[Artifact]) -> None:
        """Classify a recorded job again, from its stored files and these artifacts."""
        assert job.job_id
        with self.database.reading() as connection:
            stored_job = jobs.load(connection, job.job_id)
            stored_files = inputs.load(connection, job.job_id)
        # If this step is being repeated, some of the stored files are from the same artifacts.
        prefixes = tuple(f"{artifact.name}/" for artifact in artifacts)
        max_bytes = self.settings.artifacts.max_megabytes << 20
        with ExitStack() as stack:
            files = inputs.unpack([f for f in stored_files if not f.name.startswith(prefixes)])
            if any(file.is_cut and file.is_log for file in stored_files):
                files.log = job_files.fetch_job_files(self.client, job, stack).log or files.log
            files.warnings += stored_job.result.job.warnings
            for artifact in artifacts:
                job_files.add_artifact(self.client, artifact, max_bytes, files, stack)
            files.warnings = list(dict.fromkeys(files.warnings))
            prepared = self._prepare(files, stored_job.context)
        self._store(job, stored_job.context, prepared)

    def _context(self, run: WorkflowRun, job: WorkflowJob) -> JobContext:
        with self.database.reading() as connection:
            return job_context(connection, self.repo, run, job)

    def _needs_green_log(self, context: JobContext) -> bool:
        """Return whether to download a successful job's log, for its tests and package versions."""
        with self.database.reading() as connection:
            is_rerun = runs.is_rerun(connection, self.repo, int(context.run), context.attempt)
        if self.settings.green_logs == "all" or is_rerun:
            return True
        is_watched = self.settings.watches(self.repo, context.branch, context.event)
        if self.settings.green_logs == "watched" and is_watched and context.pr is None:
            is_recent = datetime.now(UTC) - context.time < _MAX_GREEN_LOG_AGE
            if is_recent or context.event != "push":
                return True
        # If the same job has failed on this commit, this log may show that failure to be flaky.
        with self.database.reading() as connection:
            job_ids = RelatedJobs(connection, self.repo).on_commit(context.leg, context.sha)
            return any(jobs.load(connection, job_id).state != "green" for job_id in job_ids)

    def _prepare(self, files: JobFiles, context: JobContext) -> PreparedJob:
        """Parse a job's files. If that fails, try without the artifacts, then without the log."""
        source = context.url or context.name
        try:
            return prepare(source, files, context, self.classifier)
        except Exception as error:
            if files.log is None and not files.artifacts:
                raise
            log = files.log if files.artifacts else None
            warnings = [*files.warnings, refusal(source, error).message]
            return self._prepare(JobFiles(log=log, warnings=warnings), context)

    def _store(
        self, job: WorkflowJob, context: JobContext | None, prepared: PreparedJob | None
    ) -> None:
        """Mark a job as read, and add its result, if it has one, to the history."""
        with self._writing() as (connection, repo):
            job_id = (runs.get_job(connection, repo, job.id) or job).job_id
            if job_id and prepared:
                replace_files(connection, repo, job_id, prepared)
            elif context and prepared:
                job_id, _ = record(connection, repo, context, prepared)
                if job_id in (other.job_id for other in runs.jobs_of(connection, repo, job.run_id)):
                    # That is the record of another job with this name, which we did not know of.
                    renamed = replace(context, name=f"{job.name} #{job.id}")
                    job_id, _ = record(connection, repo, renamed, prepared)
            runs.save_job(connection, repo, replace(job, is_read=True, job_id=job_id))


def importer_for_command(
    client: RepositoryClient, database: Database, warn: Callable[[str], None]
) -> RunImporter:
    """Return an importer with the repository's settings, or the defaults if those are invalid."""
    fetched = fetch_settings(client)
    if fetched.error:
        warn(f"using the default settings, because of {fetched.error}")
    settings = parse_settings(fetched.settings)
    with database.writing() as connection:
        repo = repositories.lock(connection, client.name)
        repo = repositories.set_branches(connection, repo, fetched.default_branch, settings.watch)
    return RunImporter(client, database, repo, settings, Classifier(settings.rule_book))


def attempts_to_import(
    importer: RunImporter, since: datetime, except_workflow: str | None = None
) -> list[AttemptToImport]:
    """List and store the runs created since a time. Return their unread attempts, oldest first."""
    listed = importer.client.runs_between(since, datetime.now(UTC) + _MAX_CLOCK_SKEW)
    return store_listed_runs(importer, [run for run in listed if run.workflow != except_workflow])


def store_listed_runs(importer: RunImporter, listed: list[WorkflowRun]) -> list[AttemptToImport]:
    """Store the latest attempts that GitHub lists. Return all unread attempts of those runs."""
    unread = []
    for latest in sorted(listed, key=lambda run: (run.created, run.id)):
        with importer.database.writing() as connection:
            repo = repositories.lock_existing(connection, importer.repo)
            runs.upsert_run(connection, repo, latest)
            for attempt in range(1, latest.attempt + 1):
                stored = runs.get_run(connection, repo, latest.id, attempt)
                if not (stored and stored.is_read):
                    has_ended = attempt < latest.attempt or latest.conclusion is not None
                    unread.append(AttemptToImport(latest.id, attempt, latest.created, has_ended))
    return unread
