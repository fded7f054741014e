"""`triage setup` and `triage doctor`: create the GitHub App, and check that it can work."""

import os
import sys
from pathlib import Path

import click

from triage.cli import options
from triage.cli.output import CommandError


@click.command()
@click.option(
    "--webhook-url",
    metavar="URL",
    prompt="Where will GitHub reach `triage serve` (https://HOST/webhook)",
    help="Where GitHub will reach `triage serve`.",
)
@click.option(
    "--org",
    metavar="NAME",
    help="The organization that owns the App. Only its owner can install it.  [default: you]",
)
@click.option("--name", metavar="NAME", help="The App's name, which must be unique on GitHub.")
@click.option("--reruns", is_flag=True, help="Also ask for the permission to re-run jobs.")
@click.option(
    "--github-url",
    metavar="URL",
    help="https://HOST/api/v3, for GitHub Enterprise Server.  [default: TRIAGE_GITHUB_URL]",
)
@options.file("--out", default="triage.env", help="The file to write.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help="The local port for the browser. Useful for forwarding over SSH.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
def setup(
    webhook_url: str,
    org: str | None,
    name: str | None,
    reruns: bool,
    github_url: str | None,
    out: Path,
    port: int | None,
    no_browser: bool,
) -> None:
    """Create the GitHub App in a browser, and save its credentials in a private file."""
    import secrets
    import webbrowser

    from triage.server import config, manifest

    def open_in_browser(url: str) -> None:
        if not org:
            print(manifest.PERSONAL_APP_WARNING, file=sys.stderr, flush=True)
        print(f"Open this address, and confirm the App on GitHub:\n  {url}", flush=True)
        if not no_browser:
            webbrowser.open(url)

    api_url = config.github_url(github_url)
    app_manifest = manifest.manifest_for(webhook_url, name, reruns)
    try:
        # GitHub gives out the private key only once, so first make sure that it can be saved.
        descriptor = os.open(out, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise CommandError(f"cannot write {out}: {error.strerror}; choose another --out") from None
    with os.fdopen(descriptor, "w") as file:
        try:
            app = manifest.create_app(api_url, app_manifest, org, port or 0, open_in_browser)
        except BaseException:
            out.unlink()
            raise
        variables = {
            "TRIAGE_APP_ID": app["id"],
            "TRIAGE_PRIVATE_KEY": "\\n".join(app["pem"].splitlines()),
            "TRIAGE_WEBHOOK_SECRET": app["webhook_secret"] or secrets.token_hex(20),
            "TRIAGE_GITHUB_URL": api_url,
        }
        file.writelines(f"{key}={value}\n" for key, value in variables.items())
    option = "" if out == config.ENV_FILE else f" --env-file {out}"
    print(f"Created {app['slug']}, and saved its credentials in {out}. Next:")
    if not app["webhook_secret"]:
        print("  0. Copy TRIAGE_WEBHOOK_SECRET from that file into the App's settings on GitHub.")
    print(f"  1. Start it: triage serve{option}")
    print(f"  2. Install it on your repositories: {app['html_url']}/installations/new")
    print(f"  3. Check it: triage doctor{option}")


@click.command()
@options.env_file
def doctor(env_file: Path | None) -> None:
    """Check the App's credentials, permissions, database and webhook, and say how to fix each.

    It reads the same variables as `triage serve`, and exits with 1 if anything needs fixing.
    """
    from triage.core.safe_text import safe_line
    from triage.server.config import Config, load_env_file
    from triage.server.doctor import examine

    load_env_file(env_file)
    status = 0
    for result in examine(Config.from_environment()):
        state = "ok" if not result.remedy else "note" if result.is_optional else "FAIL"
        print(f"{state:4}  {result.subject}: {safe_line(result.finding)}")
        if result.remedy:
            print(f"      {safe_line(result.remedy)}")
        if state == "FAIL":
            status = 1
    sys.exit(status)
