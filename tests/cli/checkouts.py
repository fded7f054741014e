import shutil
import subprocess

GIT = shutil.which("git")


def make_checkout(**remotes):
    """Make the current folder a git checkout with these remotes."""
    subprocess.run([GIT, "init", "-q"], check=True)
    for name, url in remotes.items():
        subprocess.run([GIT, "remote", "add", name, url], check=True)
