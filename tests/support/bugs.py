"""A small shop in each language, with tests that catch its bugs and tests that only run it."""

from tests.support.project import steps

STOCK = """\
def reorder(count, minimum):
    if count < 0:
        raise ValueError("negative count")
    if count >= minimum:
        return 0
    missing = minimum - count
    return missing * 2


def label(name, count):
    words = name.title()
    if count > 1:
        words += "s"
    return f"{count} {words}"
"""
PYTHON = {
    ".gitignore": "__pycache__/\n",
    "shop/__init__.py": "",
    "shop/prices.py": "def total(prices):\n    return sum(prices)\n",
    "shop/stock.py": STOCK,
    "tests/__init__.py": "",
    "tests/test_prices.py": (
        "from shop import prices, stock\n\n\n"
        "def test_total():\n    assert prices.total([1, 2]) == 3 and stock\n"
    ),
}
NEW_TESTS = "tests/test_stock.py"
EXACT = "assert [stock.reorder(count, 5) for count in (0, 2, 5, 6)] == [10, 6, 0, 0]"


def python_tests(*bodies):
    functions = [f"def test_{number}():\n    {body}\n" for number, body in enumerate(bodies)]
    return "import pytest\n\nfrom shop import stock\n\n\n" + "\n\n".join(functions)


def offering(project, *attempts):
    """A worker that writes one of these maps of paths to texts in each iteration."""
    commands = []
    for number, files in enumerate(attempts, 1):
        folder = project.outside / f"attempt-{number}"
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        commands.append(f"cat > {project.outside}/prompt-{number}; cp -R {folder}/. .")
    return steps(*commands)


def run_offering(project, *attempts, flags=(), **keys):
    """Run the coverage recipe with nothing in the way of the planted bugs."""
    usual = {"extends": "coverage", "goal": "maximize coverage", "gates": False, "stall": 9}
    usual |= {"allow": ["stability"], "max_iterations": len(attempts)}
    return project.run(offering(project, *attempts), *flags, **usual | keys)


def prompt_of(project, number):
    return (project.outside / f"prompt-{number}").read_text()
