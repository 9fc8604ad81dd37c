"""Published projects each unpacked into a new repository."""

import shutil
import subprocess
import sys
import tarfile

# The rules were changed after a run on SEEN, and never after one on UNSEEN. Keep it so:
# tune on other projects.
SEEN = {
    "python": "attrs==25.3.0 click==8.1.8 more-itertools==10.7.0 schedule==1.2.2 "
    "cachetools==5.5.2 itsdangerous==2.2.0 markupsafe==3.0.2 pyflakes==3.3.2 "
    "sortedcontainers==2.4.0",
    "npm": "qs@6.14.0 resolve@1.22.10 zod@3.25.76",
    "go": "strings bytes sort path strconv container unicode",
}
UNSEEN = {
    "python": "isodate==0.7.2 python-dotenv==1.1.0 h11==0.16.0 blinker==1.9.0 sqlparse==0.5.3 "
    "wsproto==1.2.0 validators==0.35.0 tinydb==4.8.2 inflect==7.5.0 natsort==8.4.0",
    "npm": "shell-quote@1.8.2 fastq@1.19.1 find-my-way@9.3.0 avvio@9.1.0",
    "go": "",
}


def run(*command, cwd, check=True, **options):
    return subprocess.run(
        command, cwd=cwd, check=check, capture_output=True, text=True, **options
    ).stdout


def commit(folder):
    run("git", "add", "-A", cwd=folder)
    identity = (
        "-c",
        "user.name=Benchmark",
        "-c",
        "user.email=benchmark@example.com",
        "-c",
        "commit.gpgSign=false",
    )
    run("git", *identity, "commit", "-q", "--allow-empty", "--no-verify", "-m", "Work", cwd=folder)
    return run("git", "rev-parse", "HEAD", cwd=folder).strip()


def _repository(folder):
    if not (folder / ".git").exists():
        run("git", "init", "-q", cwd=folder)
        commit(folder)
    return folder


def _unpacked(work, name, *download):
    place = work / name
    if not place.exists():
        place.mkdir(parents=True)
        run(*download, cwd=place)
        with tarfile.open(next(place.glob("*gz"))) as archive:
            archive.extractall(place, filter="data")
    return _repository(next(path for path in place.iterdir() if path.is_dir()))


def python(work, pin):
    name = pin.partition("==")[0]
    return _unpacked(
        work, name, sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, pin
    )


def npm(work, pin):
    return _unpacked(work, pin.partition("@")[0], "npm", "pack", pin)


def go(work, packages):
    place = work / "go"
    if not place.exists():
        for package in packages:
            shutil.copytree(
                f"{run('go', 'env', 'GOROOT', cwd=work).strip()}/src/{package}", place / package
            )
    return _repository(place)
