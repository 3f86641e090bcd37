from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_saved_with_its_outputs_and_still_runs(path, tmp_path):
    def drawn(notebook):
        return [
            "text/html" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
        ].count(True)

    notebook = nbformat.read(path, as_version=4)
    saved = drawn(notebook)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert drawn(notebook) == saved > 0
