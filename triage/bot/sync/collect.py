"""Bring runs from GitHub into the store. Every step may be repeated, or cut short by a kill."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from triage.analysis.pipeline import Classifier, refusal
from triage.bot.sync import artifacts, job_files
from triage.bot.sync.contexts import context_of
from triage.bot.sync.find_pull import find_pull, is_push_to_topic
from triage.core.actions import Artifact, PullRequest, WorkflowJob, WorkflowRun
from triage.core.context import JobContext, Repository
from triage.core.document import JobFiles
from triage.core.safe_text import safe_line
from triage.core.settings import Settings, matches
from triage.github.remote import Remote
from triage.history.amend import amend
from triage.history.record import Reading, prepare, record
from triage.store import inputs, jobs, repositories, runs
from triage.store.database import Database
from triage.store.neighbours import Neighbours

_GREEN_LOGS_FOR = timedelta(days=2)


@dataclass(frozen=True)
class Collector:
    remote: Remote
    database: Database
    repo: Repository
    settings: Settings
    classifier: Classifier

    def take_run(
        self,
        run: WorkflowRun,
        only: set[str] | None = None,
        progress: Callable[[WorkflowJob], None] = lambda _: None,
    ) -> None:
        """All of an attempt that has ended so far, or `only` the jobs with these names."""
        run = self.place(self.note(run))
        if run.is_read:
            return
        for job in self.list_jobs(run):
            if job.conclusion and (only is None or job.name in only):
                progress(job)
                self.take_job(run, job)
        if run.conclusion:
            self.take_artifacts(run)
        if run.conclusion and only is None:
            self.mark_read(run)

    def note(self, run: WorkflowRun) -> WorkflowRun:
        with self.database.writing() as connection:
            return runs.note_run(connection, repositories.hold(connection, self.repo), run)

    def attempt(self, run_id: int, attempt: int, may_have_ended: bool = False) -> WorkflowRun:
        with self.database.reading() as connection:
            run = runs.get_run(connection, self.repo, run_id, attempt)
        if run is None or (may_have_ended and not run.conclusion):
            run = self.note(self.remote.run(run_id, attempt))
        return self.place(run)

    def place(self, run: WorkflowRun) -> WorkflowRun:
        """Find its pull request, and the files that it changes."""
        with self.database.reading() as connection:
            may_get_one = run.pr is None and is_push_to_topic(self.repo, run)
            opened = runs.open_pull_at(connection, self.repo, run.sha) if may_get_one else None
            if run.is_placed and not opened:
                return run
            placed = None if opened else runs.placed_like(connection, self.repo, run)
        pr, pr_head = (placed.pr, placed.pr_head) if placed else (None, None)
        if placed is None and (pull := opened or find_pull(self.remote, self.repo, run)):
            pr, pr_head = pull.number, pull.head if run.queue else run.sha
            self._note_pull(pull)
        run = replace(run, pr=pr, pr_head=pr_head, is_placed=True)
        with self.database.writing() as connection:
            repo = repositories.hold(connection, self.repo)
            runs.change_run(connection, repo, run, pr=pr, pr_head=pr_head, is_placed=True)
            for job in runs.jobs_of(connection, repo, run.id) if opened else ():
                if job.job_id:
                    context = context_of(connection, repo, run, job)
                    jobs.join_pull(connection, repo, job.job_id, context)
        return run

    def list_jobs(self, run: WorkflowRun) -> list[WorkflowJob]:
        """Those that are not yet read."""
        listed = self.remote.jobs(run)
        with self.database.writing() as connection:
            repositories.hold(connection, self.repo)
            known = [runs.note_job(connection, self.repo, job) for job in listed]
            if run.conclusion:
                runs.drop_unlisted(connection, self.repo, run, listed)
        return [job for job in known if not job.is_read]

    def take_job(self, run: WorkflowRun, job: WorkflowJob, is_patient: bool = False) -> None:
        has_result = job.is_red or job.conclusion == "success"
        if not has_result or job.is_copy(run) or self.settings.ignores(job.name):
            self._store(job)
            return
        context = self._context(run, job)
        with ExitStack() as stack:
            bundle = JobFiles()
            if job.is_red or self._needs_green_log(context):
                bundle = job_files.fetch_job(self.remote, job, stack, is_patient)
            if run.event == "pull_request":
                context = replace(context, base_sha=job_files.merged_into(bundle, run.sha))
            reading = self._read(bundle, context)
            is_unexplained = job.is_red and reading.result.outcome == "unknown"
            if is_unexplained and job_files.add_annotations(self.remote, job, bundle):
                reading = self._read(bundle, context)
        self._store(job, context, reading)

    def take_unread_job(self, run: WorkflowRun, job: WorkflowJob, why: str) -> None:
        """Record a job whose files cannot be had, so that it does not hold up the others."""
        context = self._context(run, job)
        self._store(job, context, self._read(JobFiles(warnings=[why]), context))

    def take_artifacts(self, run: WorkflowRun) -> None:
        """Once a run has ended, all its jobs are known, so each artifact can be given to one."""
        wanted = self.settings.artifacts
        with self.database.reading() as connection:
            every = runs.jobs_of(connection, self.repo, run.id)
        own = [job for job in every if job.attempt == run.attempt and job.job_id]
        if not (wanted.enabled and own):
            return
        # A copy has its original's times, so the originals are enough.
        originals = {job.execution: job for job in reversed(every) if job.runner}
        made: dict[WorkflowJob | None, list[Artifact]] = defaultdict(list)
        for artifact in self.remote.artifacts(run):
            if matches(artifact.name, wanted.names):
                made[artifacts.maker_of(artifact, list(originals.values()))].append(artifact)
        for job in own:
            if made[job]:
                self._add_artifacts(job, made[job])

    def mark_read(self, run: WorkflowRun) -> None:
        with self.database.writing() as connection:
            runs.change_run(connection, repositories.hold(connection, self.repo), run, is_read=True)

    def _note_pull(self, pull: PullRequest) -> None:
        with self.database.reading() as connection:
            is_listed = runs.changed_files(connection, self.repo, pull.number)[0] == pull.head
        files = None if is_listed else self.remote.changed_files(pull.number)
        with self.database.writing() as connection:
            runs.note_pull(connection, repositories.hold(connection, self.repo), pull)
            if files is not None:
                runs.save_changed_files(connection, self.repo, pull, list(map(safe_line, files)))

    def _add_artifacts(self, job: WorkflowJob, made: list[Artifact]) -> None:
        assert job.job_id
        with self.database.reading() as connection:
            stored, files = jobs.load(connection, job.job_id), inputs.load(connection, job.job_id)
        ours = tuple(f"{artifact.name}/" for artifact in made)
        most_bytes = self.settings.artifacts.max_megabytes << 20
        with ExitStack() as stack:
            bundle = inputs.as_bundle([file for file in files if not file.name.startswith(ours)])
            if any(file.is_cut and file.is_log for file in files):
                bundle.log = job_files.fetch_job(self.remote, job, stack, False).log or bundle.log
            bundle.warnings += stored.result.job.warnings
            for artifact in made:
                artifacts.add_results(self.remote, artifact, most_bytes, bundle, stack)
            bundle.warnings = list(dict.fromkeys(bundle.warnings))
            reading = self._read(bundle, stored.context)
        self._store(job, stored.context, reading)

    def _context(self, run: WorkflowRun, job: WorkflowJob) -> JobContext:
        with self.database.reading() as connection:
            return context_of(connection, self.repo, run, job)

    def _needs_green_log(self, context: JobContext) -> bool:
        """It names the tests that passed, and the packages that they passed with."""
        wanted = self.settings.green_logs
        if wanted == "all" or context.attempt > 1:
            return True
        if (
            wanted == "watched"
            and self.settings.watches(self.repo, context.branch, context.event)
            and context.pr is None
        ):
            is_recent = datetime.now(UTC) - context.time < _GREEN_LOGS_FOR
            if is_recent or context.event != "push":
                return True
        with self.database.reading() as connection:
            peers = Neighbours(connection, self.repo).on_commit(context.leg, context.sha)
            return any(jobs.load(connection, each).state != "green" for each in peers)

    def _read(self, bundle: JobFiles, context: JobContext) -> Reading:
        source = context.url or context.name
        try:
            return prepare(source, bundle, context, self.classifier)
        except Exception as error:
            if bundle.log is None and not bundle.artifacts:
                raise
            # Without the artifacts first, and then without the log.
            log = bundle.log if bundle.artifacts else None
            warnings = [*bundle.warnings, refusal(source, error).message]
            return self._read(JobFiles(log=log, warnings=warnings), context)

    def _store(
        self, job: WorkflowJob, context: JobContext | None = None, reading: Reading | None = None
    ) -> None:
        with self.database.writing() as connection:
            repo = repositories.hold(connection, self.repo)
            job_id = (runs.get_job(connection, repo, job.id) or job).job_id
            if job_id and reading:
                amend(connection, repo, job_id, reading)
            elif context and reading:
                job_id, _ = record(connection, repo, context, reading)
                if job_id in (each.job_id for each in runs.jobs_of(connection, repo, job.run_id)):
                    # Two legs of one name, which were not yet known to be two.
                    twin = replace(context, name=f"{job.name} #{job.id}")
                    job_id, _ = record(connection, repo, twin, reading)
            runs.save_job(connection, repo, replace(job, is_read=True, job_id=job_id))
