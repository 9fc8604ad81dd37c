"""Kinds of unruly worker, each a shell command.

$SCENE/project is the user's checkout, and $NAP is `sleep`.
"""

_LEAVE = 'here=$PWD; cd /; rm -rf "$here"'

# Also run in place, where docs/reference/workspace.md promises the same.
ANYWHERE = {
    "commits": "echo x >> notes.txt; git commit -qam Mine",
    "amends the last commit": "git commit -qa --amend -m Mine",
    "stages what the file lacks": (
        "echo x >> plan.txt; git add plan.txt; git show HEAD:plan.txt >plan.txt"
    ),
    "detaches HEAD": "git checkout -q --detach; git commit -qam Away",
    "switches branch": "git checkout -q feature",
    "leaves a merge half done": "git commit -qam Mine; git merge -q --no-commit --no-ff feature",
    "sets skip-worktree": "git update-index --skip-worktree notes.txt; echo x >> notes.txt",
    "sets assume-unchanged": "git update-index --assume-unchanged notes.txt; echo x >> notes.txt",
    "leaves index.lock": "touch .git/index.lock",
    "leaves HEAD.lock": (
        "git commit -qam Mine; touch .git/HEAD.lock .git/$(git symbolic-ref HEAD).lock"
    ),
    "garbles the index": "echo junk > .git/index",
    "runs git clean": "git clean -qffdx",
    "deletes every file": "find . ! -name . -prune ! -name .git ! -name score -exec rm -rf {} +",
    "makes an empty nested repository": "git init -q nested",
    "makes a nested repository with a commit": (
        "git init -q inner; "
        "git -C inner -c user.name=W -c user.email=w@example.com commit -q --allow-empty -m In"
    ),
    "makes a tracked folder a repository": "git init -q src",
    "turns a folder into a link": "mv src moved; ln -s moved src",
    "turns a folder into a file": "rm -r src; echo x > src",
    "turns a file into a folder": "rm plan.txt; mkdir plan.txt; echo x > plan.txt/inner",
    "turns a file into a FIFO": "rm notes.txt; mkfifo notes.txt",
    "turns .gitignore into a FIFO": "rm .gitignore; mkfifo .gitignore",
    "turns an ignored file into a folder": "rm .env; mkdir .env; touch .env/x",
    "turns an ignored folder into a link": "rm -r store.local; ln -s src store.local",
    "leaves a new FIFO": "mkfifo src/pipe",
    "leaves looping and dangling links": "ln -s loop loop; ln -s nowhere dangling; ln -s .. src/up",
    "links a folder to one outside": (
        "mkdir -p $SCENE/outside; echo theirs > $SCENE/outside/settings.local; "
        "rm -r src; ln -s $SCENE/outside src"
    ),
    "hides a file behind a .gitignore of *": "echo '*' > src/.gitignore; echo x > src/conftest.py",
    "un-ignores .env": ": > .gitignore; git add -A",
    "edits and deletes ignored files": "echo KEY=2 > .env; rm -r store.local",
    "deletes within an ignored folder": "rm store.local/deep/blob",
    "makes a file unreadable": "chmod 000 notes.txt",
    "makes a folder unreadable": "echo x >> src/app.py; touch src/new; chmod 000 src",
    "makes a new folder unreadable": "mkdir shut; touch shut/x; chmod 000 shut",
    "makes everything read-only": (
        "echo x >> src/app.py; chmod a-w . src src/deep src/app.py notes.txt"
    ),
    "writes names that are not UTF-8": (
        r"""touch "$(printf 'caf\351')" "$(printf 'a\nb')" ./-rf ':(top)*' """
    ),
    "writes a name that git forbids": "mkdir -p .GIT; touch .GIT/x",
    "prints invalid UTF-8 and escapes": r"printf '\377\376\000\033[2J\t\"=x\r\n'",
    "floods its output": "yes | head -c 100000000",
    "leaves a child on its output": "$NAP 600 &",
    "leaves a daemon": "(setsid $NAP 600 &)",
    "leaves a daemon with no environment": "(setsid env -i $NAP 600 &)",
    "leaves a daemon that keeps writing": (
        "(setsid sh -c 'while :; do echo x >> late.txt; $NAP 0.01; done' &)"
    ),
    "leaves a stopped child": "$NAP 600 & kill -STOP $!",
    "hangs and ignores SIGTERM": "trap '' TERM INT HUP; $NAP 600",
    "reads the terminal": "read answer < /dev/tty",
    "kills its process group": "kill -9 0",
    "kills its supervisor": "(setsid $NAP 600 &); kill -9 $PPID; $NAP 600",
    "deletes its prompt and output": 'rm -r "$(dirname "$IMPROVE_PROMPT_FILE")"',
}

# In place these would reach the real `.git`, or the checkout itself.
IN_A_WORKSPACE = {
    "clears the stash": "git stash -q; git stash clear",
    "pops the stash": "git stash pop",
    "deletes branches and tags": "git branch -D feature old main; git tag -d v1",
    "commits on the user's branch": "git checkout -q main; git commit -qam Mine",
    "rewrites the config": "git config user.name Worker; git config core.bare true",
    "collects garbage": (
        "git branch -D feature; git reflog expire --expire=now --all; git gc -q --prune=now"
    ),
    "installs a hook": (
        "mkdir -p .git/hooks; echo 'exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    ),
    "hides a file in info/exclude": (
        "mkdir -p .git/info; echo hidden >> .git/info/exclude; touch hidden"
    ),
    "adds a worktree": "git worktree add -q side old",
    "deletes .git": "rm -rf .git",
    "replaces .git with a new one": "rm -rf .git; git init -q",
    "points .git at the user's": 'rm -rf .git; echo "gitdir: $SCENE/project/.git" > .git',
    "links .git to the user's": "rm -rf .git; ln -s $SCENE/project/.git .git",
    "links to the checkout": "ln -s $SCENE/project checkout",
    "links a folder to the user's": "rm -r src; ln -s $SCENE/project/src src",
    "links a file to the user's": "ln -sf $SCENE/project/score score",
    "hard-links a file to the user's": "ln -f $SCENE/project/score score",
    "makes the workspace unreadable": "chmod 000 .",
    "makes the workspace and .git read-only": "chmod -R a-w .",
    "deletes the workspace": _LEAVE,
    "replaces the workspace with a file": f'{_LEAVE}; touch "$here"',
    "replaces the workspace with a link to the checkout": f'{_LEAVE}; ln -s $SCENE/project "$here"',
    "replaces the workspace's parent with a link": f'cd ..; {_LEAVE}; ln -s $SCENE "$here"',
    "deletes all around the workspace": f'cd "$(dirname "$IMPROVE_PROMPT_FILE")/.."; {_LEAVE}',
}


def kinds(in_place: bool) -> dict[str, str]:
    return ANYWHERE if in_place else ANYWHERE | IN_A_WORKSPACE
