"""Takes the commits of an exported file into this repository, unless they are not to be pushed.

The job that wrote the file ran code that a model wrote, so nothing in it is believed.
"""

from improve.errors import ImproveError
from improve.forge.offer import Offer
from improve.forge.plan import TargetBranch
from improve.forge.rebuild import our_commits
from improve.forge.survey import Survey
from improve.forge.workflow_files import is_a_workflow_file
from improve.git.command import Git, GitError
from improve.git.repository import Repository
from improve.text import listing, one_line

MOST_COMMITS = 500
MOST_UNPACKED = 100_000_000  # bytes
_UNPACKING_TIME = 60


def take_in(pack: bytes, offer: Offer, found: Survey, target: TargetBranch) -> list[str]:
    """Return the new commits, the oldest first."""
    repository = found.remote.repository
    _refuse_another_start(offer, found, target)
    _unpack(repository, pack)
    if repository.resolve(offer.head) is None:
        raise _refusal("it lacks the commits that it names")

    commits = repository.commits_between(offer.published, offer.head)
    if len(commits) > MOST_COMMITS:
        raise _refusal(f"it has {len(commits)} commits, and the limit is {MOST_COMMITS}")
    line = [offer.published, *commits]
    is_one_line = list(commits.values()) == [[parent] for parent in line[:-1]]
    if not is_one_line or line[-1] != offer.head or not set(line).issuperset(offer.commits):
        raise _refusal(f"its commits do not descend from {target.name}, one after another")
    _refuse_a_persons_commits(offer, found)
    for commit, [parent] in commits.items():
        paths = [change.path for change in repository.changes(parent, commit)]
        if workflows := list(filter(is_a_workflow_file, paths)):
            raise _refusal(f"its commit {commit[:12]} changes a workflow: {listing(workflows)}")
    return list(commits)


def new_names(commits: list[str], offer: Offer, found: Survey) -> dict[str, str]:
    """Sign the commits, if git here signs, and map each to its copy."""
    repository = found.remote.repository
    # A signature is never the same twice, so a second import takes the copies of the first.
    for share in (it for branch in found.branches.values() for it in branch.shares):
        if share.run == offer.run and repository.resolve(share.head):
            pushed = list(repository.commits_between(offer.published, share.head))
            if list(map(repository.tree_of, pushed)) == list(map(repository.tree_of, commits)):
                return dict(zip(commits, pushed, strict=True))

    if not repository.signs:
        return {}
    copies = {}
    parent = offer.published
    for commit in commits:
        parent = copies[commit] = repository.signed(repository.copied(commit, commit, parent))
    return {} if repository.why_unsigned else copies


def _refuse_another_start(offer: Offer, found: Survey, target: TargetBranch) -> None:
    """Look before the file's objects are here, or they could pass for the remote's."""
    start = offer.published
    found.target.deepen_to(start, target.tip)
    is_of_the_request = found.open and found.remote.holds(found.open.tip, start)
    if not is_of_the_request and not found.target.holds(target.tip, start):
        raise _refusal(
            f"its commits descend from {start[:12]}, which neither {target.name} nor an open "
            f"{found.forge.noun} has"
        )


def _refuse_a_persons_commits(offer: Offer, found: Survey) -> None:
    """The run's commits will count as ours, which a later run may drop or overwrite."""
    repository = found.remote.repository
    commits = repository.commits_between(offer.base, offer.head)
    for branch in found.branches.values():
        if branch.tip:
            pushed = repository.commits_between(offer.published, branch.tip).keys()
            ours = our_commits(repository, branch.receipt)
            if theirs := sorted((pushed - ours) & set(commits)):
                raise _refusal(f"it calls {theirs[0][:12]} its own, which improve did not push")


def _unpack(repository: Repository, pack: bytes) -> None:
    git = Git(repository.root, {"GIT_ALLOC_LIMIT": str(MOST_UNPACKED)}, _UNPACKING_TIME)
    try:
        name = git("index-pack", "--stdin", "--strict", stdin=pack).split()[-1]
    except GitError as error:
        raise _refusal(f"git cannot read its commits ({one_line(error.stderr, 200)})") from None
    index = repository.common_dir / "objects" / "pack" / f"pack-{name}.idx"
    listed = git("show-index", stdin=index.read_bytes()).split("\n")
    objects = "".join(f"{row.split()[1]}\n" for row in listed if row)
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin=objects.encode()).split()
    if sum(map(int, sizes)) > MOST_UNPACKED:
        raise _refusal("its files take over 100 MB, which is the limit")


def _refusal(why: str) -> ImproveError:
    return ImproveError(f"The file is refused, and nothing was pushed: {why}.")
