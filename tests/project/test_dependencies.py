from improve.project.dependencies import declared
from improve.project.folder import ProjectFolder


def test_only_the_requirements_of_docs_and_examples_are_left_out(empty):
    files = {
        "docs/requirements.txt": "sphinx\n",
        "doc-requirements.txt": "furo\n",
        "examples/requirements.txt": "flask\n",
        "docker/requirements.txt": "pytest\n",
    }
    empty.commit(files)
    assert list(declared(ProjectFolder(empty.root), "pip")) == ["pytest"]
