import pytest

from facewright.core.errors import FacewrightError
from facewright.core.solve.settings import SliderSettings, SolveSettings
from facewright.formats.settings_file import read_settings

FILES = {
    "s.toml": '\ufeffversion = 1\r\n[sliders]\r\nsparsity = 2\r\nlocked = ["jawOpen"]\r\n',
    "s.JSON": '\ufeff{"sliders": {"sparsity": 2, "locked": ["jawOpen"]}}',
}


@pytest.mark.parametrize("name", FILES)
def test_what_is_left_out_keeps_its_default(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    expected = SolveSettings(sliders=SliderSettings(sparsity=2, locked=("jawOpen",)))
    assert read_settings(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.toml", "[sliders]\nsparcity = 2", "In 's.toml'.*Did you mean 'sparsity'"),
        ("s.toml", "[sliders]\nsparsity = 2,5", "not valid TOML.*line 2"),
        ("s.toml", "version = 2", "Update Facewright"),
        ("s.json", '{"sliders": {"sparsity": NaN}}', "must be a number"),
        ("s.json", "[]", "must hold tables"),
        ("s.yaml", "a: 1", "Use .toml or .json"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(FacewrightError, match=cause):
        read_settings(tmp_path / name)


@pytest.mark.parametrize("name", FILES)
def test_altered_files_give_only_our_error(tmp_path, count_refusals, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    assert count_refusals(tmp_path / name, read_settings) > 100
