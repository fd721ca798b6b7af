import pytest
from ansible_collections.gpulab.core.plugins.module_utils._model.errors import LabError
from ansible_collections.gpulab.core.plugins.module_utils._system.documents import decode
from ansible_collections.gpulab.core.plugins.module_utils._system.files import read_document


@pytest.mark.parametrize(
    ("stored", "words"), [('{"format": 2}', "Upgrade gpulab.core"), ("{}", "no format number"), ("{", "JSON")]
)
def test_a_newer_or_foreign_document_is_refused(stored, words, tmp_path):
    (tmp_path / "file").write_text(stored)
    for read in (lambda: decode(stored, "The key"), lambda: read_document(tmp_path / "file")):
        with pytest.raises(LabError, match=words):
            read()
