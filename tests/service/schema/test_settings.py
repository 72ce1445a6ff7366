import pytest

from dave.schema.settings import Settings
from dave_models.errors import DaveError


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    (config := tmp_path / "dave.yaml").write_text("port: 1\nthreads: 1\ndevice: cpu\n")
    monkeypatch.setenv("DAVE_PORT", "2")
    monkeypatch.setenv("DAVE_THREADS", "2")
    settings = Settings.load(config, port=3, host=None)
    assert (settings.port, settings.threads, settings.device, settings.host) == (3, 2, "cpu", "127.0.0.1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot: 1", "did you mean port"),
        ("port: many", "port: .*integer"),
        ("- a", "name: value"),
        ("api_token: 'sec", "YAML"),
    ],
)
def test_a_bad_file_is_explained_without_being_quoted(tmp_path, text, message):
    (config := tmp_path / "dave.yaml").write_text(text)
    with pytest.raises(DaveError, match=message) as caught:
        Settings.load(config)
    assert "'sec" not in str(caught.value)
